#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdlib>

int main(int argc, char** argv) {
  setenv("TILEWRIGHT_CACHE", "off", 1);  // Tests must neither read nor fill the user's cache.
  setenv("TILEWRIGHT_VERIFY", "1", 0);
  return Catch::Session().run(argc, argv);
}
