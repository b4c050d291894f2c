/* JSON to and from text. Jansson's own functions for that can drop characters, or crash, when an
 * allocation fails. */
#ifndef IO_JSON_H
#define IO_JSON_H

#include <jansson.h>

#include "common.h"

/* It reports nothing: LM_ERR_MEMORY, or LM_ERR_FORMAT with the cause in error->text. Duplicate keys
 * are an error. */
lm_status lmio_json_parse(const char *text, size_t size, json_t **value, json_error_t *error);

/* Compact text, which the caller frees; NULL if memory ran out. */
char *lmio_json_print(const json_t *value);

/* LM_OK, LM_ERR_ARGUMENT if the text is NULL or not UTF-8, or LM_ERR_MEMORY. It reports nothing. */
lm_status lmio_json_string(const char *text, json_t **string);

/* The first key of an object whose value is not a string, or NULL. */
const char *lmio_json_other_than_text(json_t *object);

/* Takes over `value`. The list becomes NULL if memory runs out. */
void lmio_json_append(json_t **list, json_t *value);

/* ---- Parts of a model, each as one text of its file ------------------------------------------ */

/* A NULL value is an error, which the file keeps as it does any other. */
lm_status lmio_model_file_add_json(lm_model_file *file, const char *key, const json_t *value);

/* NULL after an error. */
json_t *lmio_model_file_json(const lm_model_file *file, const char *key);

/* Reports that the text `key` is not `wanted`, such as "a list of classes"; or that memory ran out
 * in taking it apart, since json_unpack does not tell the two apart. */
void lmio_model_file_report_damage(const lm_model_file *file, const char *key, const char *wanted);

#endif
