// Shorthand for the plain loops.
#pragma once

#define R __restrict
#define FOR(i, n) for (int i = 0; i < (n); ++i)
