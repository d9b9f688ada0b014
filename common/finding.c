#include "common/finding.h"

const char *const frs_severity_words[] = {"off", "note", "warning", "error"};
