/* Usage: score_rows MODEL < rows.tsv
 * Prints a label for each line of tab-separated cells. An empty cell is missing, a cell that reads
 * as a number is one, and any other is text. */
#include <nearmean/nearmean.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nearmean_value parse_cell(const char* cell) {
  char* end = NULL;
  nearmean_value value = {NEARMEAN_TEXT, strtod(cell, &end), 0, cell};
  if (*end == '\0') value.type = *cell == '\0' ? NEARMEAN_MISSING : NEARMEAN_NUMBER;
  return value;
}

int main(int argc, char** argv) {
  enum { kMostCells = 4096 };
  static char line[1 << 18];
  static nearmean_value row[kMostCells];
  nearmean_model* model = NULL;
  nearmean_error error = {NEARMEAN_OK, "usage: score_rows MODEL < rows.tsv"};
  int ok = argc == 2 && nearmean_load_file(argv[1], &model, &error) == NEARMEAN_OK;

  while (ok && fgets(line, sizeof line, stdin) != NULL) {
    size_t count = 0;
    int32_t label = 0;
    line[strcspn(line, "\r\n")] = '\0';
    for (char* cell = line; cell != NULL && count < kMostCells;) {
      char* next = strchr(cell, '\t');
      if (next != NULL) *next++ = '\0';
      row[count++] = parse_cell(cell);
      cell = next;
    }
    ok = nearmean_predict_values(model, row, 1, count, &label, NULL, &error) == NEARMEAN_OK;
    if (ok) printf("%d\n", (int)label);
  }
  if (!ok) fprintf(stderr, "%s\n", error.message);
  nearmean_free(model);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
