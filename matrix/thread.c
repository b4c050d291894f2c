#include "matrix/thread.h"

#include <pthread.h>

static _Thread_local lmi_thread this_thread;
static pthread_key_t key;
static bool has_key;

static void clean_up(void *state)
{
    lmi_thread *thread = state;
    lmi_arena_free(&thread->arena);
    lmi_memo_free(thread->memo);
    lmi_plan_free(&thread->statement);
    lmi_plan_free(&thread->recorded);
    *thread = (lmi_thread){0};
}

static void make_key(void) { has_key = pthread_key_create(&key, clean_up) == 0; }

lmi_thread *lmi_this_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    lmi_thread *thread = &this_thread;
    if (!thread->has_cleanup) {
        pthread_once(&once, make_key);
        if (has_key)
            pthread_setspecific(key, thread);
        thread->has_cleanup = true;
    }
    return thread;
}
