# A user's project: user.c as C and as C++, on each target that the install has.
cmake_minimum_required(VERSION 3.13)
project(user C CXX)

find_package(lazymat REQUIRED)

configure_file(user.c user.cpp COPYONLY)
foreach(target lazymat static)
  if(TARGET lazymat::${target})
    add_executable(c_${target} user.c)
    add_executable(cpp_${target} "${CMAKE_CURRENT_BINARY_DIR}/user.cpp")
    target_link_libraries(c_${target} PRIVATE lazymat::${target})
    target_link_libraries(cpp_${target} PRIVATE lazymat::${target})
  endif()
endforeach()
