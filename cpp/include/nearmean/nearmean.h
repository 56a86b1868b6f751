/* Scores rows with a saved nearmean model, from C. See docs/c-api.md.
 *
 * A loaded model never changes, so any number of threads may score with it. Scoring allocates
 * nothing and starts no thread. Rows are row-major, with the features in the fitted order. */
#ifndef NEARMEAN_H
#define NEARMEAN_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(NEARMEAN_EXPORTS)
#define NEARMEAN_API __declspec(dllexport)
#elif defined(_WIN32)
#define NEARMEAN_API
#else
#define NEARMEAN_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nearmean_model nearmean_model;

typedef enum nearmean_status {
  NEARMEAN_OK = 0,
  NEARMEAN_BAD_ARGUMENT = 1, /* a null pointer, or the wrong number of features */
  NEARMEAN_BAD_MODEL = 2,    /* truncated, altered, too large or too new */
  NEARMEAN_BAD_ROW = 3,      /* NaN, infinity, or a value of the wrong type */
  NEARMEAN_IO_ERROR = 4,
  NEARMEAN_OUT_OF_MEMORY = 5
} nearmean_status;

/* Filled in when a call fails. Every call accepts NULL in its place. */
typedef struct nearmean_error {
  nearmean_status status;
  char message[400];
} nearmean_error;

typedef enum nearmean_type {
  NEARMEAN_MISSING = 0,
  NEARMEAN_NUMBER = 1,
  NEARMEAN_INTEGER = 2, /* also booleans, as 0 and 1 */
  NEARMEAN_TEXT = 3
} nearmean_type;

/* One cell of a row. Only the member that `type` names is read. */
typedef struct nearmean_value {
  int32_t type; /* a nearmean_type */
  double number;
  int64_t integer;
  const char* text; /* UTF-8, ending in NUL */
} nearmean_value;

/* On failure, *model is NULL. The path is UTF-8; the bytes may be freed after the call. */
NEARMEAN_API nearmean_status nearmean_load_file(const char* path, nearmean_model** model,
                                                nearmean_error* error);
NEARMEAN_API nearmean_status nearmean_load_memory(const void* bytes, size_t size,
                                                  nearmean_model** model, nearmean_error* error);
NEARMEAN_API void nearmean_free(nearmean_model* model);

/* These give 0 or NULL for a null model, a feature past the last, or a model without names. */
NEARMEAN_API size_t nearmean_n_clusters(const nearmean_model* model);
NEARMEAN_API size_t nearmean_n_features(const nearmean_model* model);
NEARMEAN_API const char* nearmean_feature_name(const nearmean_model* model, size_t feature);
NEARMEAN_API int nearmean_feature_is_categorical(const nearmean_model* model, size_t feature);

/* Each writes n_rows labels and, unless `distances` is NULL, n_rows x n_clusters distances.
 * If a row is bad, the message names it and the outputs are unspecified. */
NEARMEAN_API nearmean_status nearmean_predict(const nearmean_model* model, const double* rows,
                                              size_t n_rows, size_t n_features, int32_t* labels,
                                              double* distances, nearmean_error* error);
NEARMEAN_API nearmean_status nearmean_predict_f32(const nearmean_model* model, const float* rows,
                                                  size_t n_rows, size_t n_features, int32_t* labels,
                                                  double* distances, nearmean_error* error);
NEARMEAN_API nearmean_status nearmean_predict_values(const nearmean_model* model,
                                                     const nearmean_value* rows, size_t n_rows,
                                                     size_t n_features, int32_t* labels,
                                                     double* distances, nearmean_error* error);

#ifdef __cplusplus
}
#endif

#endif
