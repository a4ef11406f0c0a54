#include "jit/tools/report/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "jit/tools/measure/text.hpp"
#include "jit/tools/report/html.hpp"

namespace tilewright::detail {
namespace {

// The plot's edges within a picture of 480 by 220.
constexpr double left = 70;
constexpr double right = 470;
constexpr double top = 18;
constexpr double bottom = 184;

/// Maps [low, high] onto [from, to].
struct Scale {
  double low, high, from, to;
  double operator()(double value) const {
    return from + ((to - from) * (value - low) / (high - low));
  }
};

std::string line(const char* style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", style,
                     x1, y1, x2, y2);
}

std::string label(const char* style, double x, double y, std::string_view text) {
  return fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y,
                     escape(text));
}

std::string grid_line(double y, std::string_view text) {
  return line("grid", left, y, right, y) + label("end", left - 6, y + 3, text);
}

std::string picture(std::string_view name, std::string_view x_axis, std::string_view body) {
  return fmt::format(R"(<svg viewBox="0 0 480 220" role="img" aria-label="{}">{}{}</svg>)", name,
                     body, label("middle", (left + right) / 2, 215, x_axis));
}

std::string bytes_text(double bytes) {
  return bytes < 1024 ? fmt::format("{:.0f} B", bytes) : fmt::format("{:.6g} KiB", bytes / 1024);
}

/// Zero if the target has none.
double limit_of(const Target& target, Space space) {
  const double bytes = space == Space::sbuf ? static_cast<double>(target.sbuf_bytes)
                                            : static_cast<double>(target.psum_banks) *
                                                  static_cast<double>(target.psum_bank_bytes);
  return bytes < static_cast<double>(Target::unlimited) ? bytes : 0;
}

std::string limit_lines(const Target& target, Space space, const Scale& y) {
  const double limit = limit_of(target, space);
  if (limit == 0) return label("end", right, top - 3, "no limit on " + target.name);
  if (limit > y.high)
    return label("end bad", right, top - 3,
                 fmt::format("{}: {}, off the scale", target.name, bytes_text(limit)));
  std::string svg;
  if (space == Space::sbuf) {
    svg = fmt::format(
        R"(<rect class="reserved" x="{}" y="{:.1f}" width="{}" height="{:.1f}"><title>reserved</title></rect>)",
        left, y(limit), right - left, bottom - y(static_cast<double>(target.sbuf_reserved_bytes)));
  }
  return svg + line("limit", left, y(limit), right, y(limit)) +
         label("end bad", right, y(limit) - 4, target.name + ": " + bytes_text(limit));
}

std::string tile_box(const Plan& plan, const Placement& placement, const Scale& x, const Scale& y,
                     const Listings& listings) {
  const Node& node = plan.graph.nodes[placement.first];
  std::string name =
      placement.buffer != none ? plan.graph.buffers[placement.buffer].name : node.name;
  if (name.empty()) name = fmt::format("%{}", placement.first);
  const auto bytes = static_cast<double>(placement.bytes);
  const double height = std::max(bottom - y(bytes), 2.0);
  return fmt::format(
      R"(<rect class="tile"{} x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}: {} at {}</title></rect>)",
      listings.link(node.where), x(placement.first),
      y(static_cast<double>(placement.address)) - height,
      x(placement.last + 1) - x(placement.first), height, escape(name), bytes_text(bytes),
      escape(short_position(node.where)));
}

std::string usage_steps(const Plan& plan, Space space, const Scale& x, const Scale& y) {
  std::string path = fmt::format("M{} {}", left, bottom);
  for (const Usage& usage : plan.usage) {
    const auto bytes = static_cast<double>(space == Space::sbuf ? usage.sbuf : usage.psum);
    path += fmt::format("H{:.1f}V{:.1f}", x(usage.node), y(bytes));
  }
  return fmt::format(R"(<path class="live" d="{}H{}"/>)", path, right);
}

/// One bandwidth's slope, up to the peak rate. The scales take logarithms.
std::string slope(const char* style, const MachineLimits& limits, const Scale& x, const Scale& y) {
  const double bandwidth = std::log10(limits.gbytes_per_second);
  const double peak = std::log10(limits.gflops);
  const double start = std::max(x.low, y.low - bandwidth);
  return line(style, x(start), y(start + bandwidth), x(peak - bandwidth), y(peak)) +
         line(style, x(peak - bandwidth), y(peak), right, y(peak));
}

std::string decades(const Scale& x, const Scale& y) {
  const auto power = [](int exponent) { return fmt::format("{:g}", std::pow(10.0, exponent)); };
  std::string svg;
  for (int e = static_cast<int>(y.low); e <= y.high; ++e) svg += grid_line(y(e), power(e));
  for (int e = static_cast<int>(x.low); e <= x.high; ++e) {
    svg += line("grid", x(e), top, x(e), bottom) + label("middle", x(e), bottom + 15, power(e));
  }
  return svg;
}

}  // namespace

std::string usage_chart(const Plan& plan, Space space, const Listings& listings) {
  double highest = 0;
  for (const Placement& placement : plan.placements) {
    if (placement.space != space) continue;
    highest = std::max(highest, static_cast<double>(placement.address + placement.bytes));
  }
  if (highest == 0) return "<p>No tile is placed here.</p>";
  // A limit far above the tiles would flatten them.
  if (const double limit = limit_of(plan.target, space); limit <= 2 * highest)
    highest = std::max(highest, limit);
  const double steps = std::max(static_cast<double>(plan.graph.nodes.size()), 1.0);
  const Scale x = {0, steps, left, right};
  const Scale y = {0, highest * 1.06, bottom, top};

  std::string svg;
  const double tick = std::exp2(std::max(std::ceil(std::log2(highest / 5)), 0.0));
  for (int i = 0; i * tick <= y.high; ++i) svg += grid_line(y(i * tick), bytes_text(i * tick));
  svg += limit_lines(plan.target, space, y);
  for (const Placement& placement : plan.placements) {
    if (placement.space == space) svg += tile_box(plan, placement, x, y, listings);
  }
  svg += usage_steps(plan, space, x, y);
  const auto peak = static_cast<double>(space == Space::sbuf ? plan.peak_sbuf : plan.peak_psum);
  return picture(space == Space::sbuf ? "SBUF use" : "PSUM use",
                 "program order; at most " + bytes_text(peak) + " live", svg);
}

std::string roofline_chart(const BenchmarkResult& result, const MachineLimits& memory) {
  const MachineLimits limits = result.limits.value_or(memory);
  const bool has_point = result.work.flops > 0 && result.work.bytes > 0;
  const double peak = std::log10(limits.gflops);
  const double ridge = peak - std::log10(limits.gbytes_per_second);
  const double memory_ridge = peak - std::log10(memory.gbytes_per_second);
  const double intensity = has_point ? std::log10(result.work.flops / result.work.bytes) : ridge;
  const double rate = has_point ? std::log10(result.gflops) : peak;
  const Scale x = {std::floor(std::min({ridge, memory_ridge, intensity + 0.7}) - 1),
                   std::ceil(std::max({ridge, memory_ridge, intensity}) + 0.5), left, right};
  const Scale y = {std::floor(std::min(peak - 1.5, rate - 0.3)), std::max(peak, rate) + 0.35,
                   bottom, top};

  std::string svg =
      decades(x, y) + slope("roof memory", memory, x, y) + slope("roof", limits, x, y);
  svg += label("end", right, y(peak) - 6, "peak " + figure(limits.gflops) + " GFLOP/s");
  svg += label("end", right - 4, bottom - 19,
               "solid: " + figure(limits.gbytes_per_second) + " GB/s at this size");
  svg += label("end", right - 4, bottom - 6,
               "dashed: " + figure(memory.gbytes_per_second) + " GB/s from memory");
  if (has_point) {
    svg += fmt::format(R"(<circle class="kernel" cx="{:.1f}" cy="{:.1f}" r="5"/>)", x(intensity),
                       y(rate));
    svg += label("strong", x(intensity) + 9, y(rate) + 12, figure(result.gflops));
  }
  return picture("Roofline", has_point ? "FLOPs for each byte" : "no arithmetic to place", svg);
}

}  // namespace tilewright::detail
