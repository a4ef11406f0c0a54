// Measurements as programs read them. Keys may be added within a version, and never changed.
#include <nlohmann/json.hpp>

#include <array>

#include <tilewright/benchmark.hpp>

namespace tilewright {
namespace {

using Json = nlohmann::ordered_json;

constexpr int version = 1;

Json json_of(const BenchmarkResult& result) {
  constexpr std::array sources = {"none", "compiler", "memory", "disk"};
  Json json;
  json["version"] = version;
  json["name"] = result.name;
  json["median_seconds"] = result.median_seconds;
  json["min_seconds"] = result.min_seconds;
  json["p10_seconds"] = result.p10_seconds;
  json["p90_seconds"] = result.p90_seconds;
  json["p99_seconds"] = result.p99_seconds;
  json["spread"] = result.spread;
  json["steady"] = result.steady;
  json["samples"] = result.samples;
  json["calls"] = result.calls;
  json["threads"] = result.threads;
  json["compile_seconds"] = result.compile_seconds;
  json["code_source"] = sources.at(static_cast<std::size_t>(result.code_source));
  json["work"]["flops"] = result.work.flops;
  json["work"]["bytes"] = result.work.bytes;
  json["work"]["tile_bytes"] = result.work.tile_bytes;
  json["work"]["exact"] = result.work.exact;
  json["gflops"] = result.gflops;
  json["gbytes_per_second"] = result.gbytes_per_second;
  if (result.limits) {
    json["limits"]["gflops"] = result.limits->gflops;
    json["limits"]["gbytes_per_second"] = result.limits->gbytes_per_second;
    json["share_of_limit"] = result.share_of_limit;
  }
  if (result.windows) {
    json["windows"]["hits"] = result.windows->hits;
    json["windows"]["misses"] = result.windows->misses;
  }
  return json;
}

// A kernel's name need not be UTF-8.
std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string to_json(const BenchmarkResult& result) { return text_of(json_of(result)); }

std::string to_json(const Comparison& comparison) {
  Json json;
  json["version"] = version;
  json["first"] = json_of(comparison.first);
  json["second"] = json_of(comparison.second);
  json["speedup"] = comparison.speedup;
  json["speedup_low"] = comparison.speedup_low;
  json["speedup_high"] = comparison.speedup_high;
  return text_of(json);
}

}  // namespace tilewright
