/* Assertions for the C programs. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                   \
  do {                                                                     \
    if (!(condition)) {                                                    \
      printf("line %d: %s (%s)\n", __LINE__, #condition, tw_last_error()); \
      exit(1);                                                             \
    }                                                                      \
  } while (0)
