// The report's page, from top to bottom.
#include "jit/tools/report/page.hpp"

#include <fmt/core.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tilewright/report.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/tools/measure/text.hpp"
#include "jit/tools/report/charts.hpp"
#include "jit/tools/report/html.hpp"
#include "jit/tools/report/listings.hpp"
#include "report_assets.hpp"
#include "runtime/files/atomic_file.hpp"

namespace tilewright {
namespace detail {
namespace {

std::string card(std::string_view title, std::string_view value, std::string_view remark) {
  return fmt::format("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>\n", title, escape(value),
                     escape(remark));
}

std::string panel(std::string_view id, std::string_view title, std::string_view body) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>{}</section>\n", id, title, body);
}

std::string view(std::string_view id, std::string_view html, bool shown) {
  return fmt::format("<div class=\"code\" id=\"{}\"{}>\n{}</div>\n", id, shown ? "" : " hidden",
                     html);
}

std::string tab(std::string_view id, std::string_view title, bool shown) {
  return fmt::format(R"(<button data-view="{}" aria-pressed="{}">{}</button>)", id, shown, title);
}

std::string pane(std::string_view tabs, std::string_view views) {
  return fmt::format(
      "<section class=\"pane\"><nav>{}<button class=\"widen\" title=\"Widen or narrow\" "
      "aria-pressed=\"false\">&#x2194;</button></nav>\n{}</section>\n",
      tabs, views);
}

class Page {
 public:
  Page(const Call& call, BenchmarkOptions timing)
      : call_(call),
        compiled_(call.compile()),
        plan_(plan_of(compiled_)),
        listings_(plan_.graph),
        hot_(hot_loop_of(compiled_)) {
    for (const auto& [code, message, file, line] : compiled_.warnings())
      findings_.push_back({file, line, "warning", code, message});
    for (const auto& [code, message, file, line] : compiled_.remarks())
      findings_.push_back({file, line, "remark", code, message});
    timing.measure_limits = true;
    if (runs_here(options().isa)) result_ = benchmark(call, timing);
  }

  [[nodiscard]] std::string html() const {
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{} - Tilewright</title>
<style>{}</style></head>
<body><header>{}<dl>{}</dl></header>
<main>{}</main>
<footer>{}</footer>
<script>{}</script></body></html>
)",
                       escape(compiled_.name()), report_css, heading(), cards(), panes(), panels(),
                       report_js);
  }

 private:
  [[nodiscard]] const Options& options() const { return call_.kernel().options(); }

  [[nodiscard]] std::string heading() const {
    return fmt::format("<div><h1>{}</h1>{}<p>{}</p><p>target {}, isa {} ({}), engine {}</p></div>",
                       escape(compiled_.name()), hot_button(), escape(arguments_text(call_)),
                       escape(options().target.name), name_of(options().isa),
                       escape(machine_of(compiled_).cpu), name_of(options().engine));
  }

  [[nodiscard]] std::string cards() const {
    const bool fresh = compiled_.source() == CodeSource::compiler;
    const bool cached = !fresh && compiled_.source() != CodeSource::none;
    const std::string compile = card("Compile", duration_text(compiled_.compile_seconds()),
                                     cached ? "from the cache" : "not cached");
    if (!result_) return card("Time", "not measured", "this CPU lacks the ISA") + compile;
    const BenchmarkResult& r = *result_;
    std::string html = card("Median time", duration_text(r.median_seconds),
                            fmt::format("spread {:.1f}%, {} thread{}", 100 * r.spread, r.threads,
                                        r.threads == 1 ? "" : "s"));
    html += card("Arithmetic", figure(r.gflops) + " GFLOP/s", quantity_text(r.work.flops, "FLOP"));
    html +=
        card("Traffic", figure(r.gbytes_per_second) + " GB/s", quantity_text(r.work.bytes, "B"));
    html += card("Of the limit", fmt::format("{:.0f}%", 100 * r.share_of_limit), "on this machine");
    if (r.windows) {
      html += card("Window misses", std::to_string(r.windows->misses),
                   fmt::format("{} hits", r.windows->hits));
    }
    return html + compile;
  }

  /// Whether a line of a dump starts the hot loop. `loops` counts those that have gone by.
  [[nodiscard]] bool starts_hot_loop(Stage stage, std::string_view line, int& loops) const {
    if (!hot_) return false;
    if (stage == Stage::loops) {
      const bool is_loop = line.starts_with("for ") || line.starts_with("parallel for ");
      return is_loop && line.ends_with(':') && loops++ == hot_->number;
    }
    const std::string block = fmt::format(".loop{}", hot_->number);
    if (stage == Stage::assembly) return line.ends_with(block);
    return (stage == Stage::llvm || stage == Stage::llvm_optimised) &&
           line.substr(0, line.find(' ')).ends_with(block + ':');
  }

  /// The first of the stages is shown, and the others are behind tabs.
  [[nodiscard]] std::string stages_pane(
      std::initializer_list<std::pair<Stage, std::string_view>> stages) const {
    std::string tabs;
    std::string views;
    for (const auto& entry : stages) {
      const Stage stage = entry.first;
      int loops = 0;
      const std::string html = listings_.dump(bare_dump(compiled_, stage), [&](auto line) {
        return starts_hot_loop(stage, line, loops);
      });
      tabs += tab(name_of(stage), entry.second, views.empty());
      views += view(name_of(stage), html, views.empty());
    }
    return pane(tabs, views);
  }

  [[nodiscard]] std::string panes() const {
    std::vector<Note> notes = findings_;
    for (Note& note : listings_.schedule_notes(bare_dump(compiled_, Stage::schedule)))
      notes.push_back(std::move(note));
    return pane(tab("source", "Source", true), view("source", listings_.source(notes), true)) +
           stages_pane(
               {{Stage::schedule, "Schedule"}, {Stage::graph, "Graph"}, {Stage::plan, "Plan"}}) +
           stages_pane({{Stage::loops, "Loops"}}) +
           stages_pane({{Stage::assembly, "Assembly"},
                        {Stage::llvm_optimised, "LLVM IR"},
                        {Stage::llvm, "As emitted"}});
  }

  [[nodiscard]] std::string hot_button() const {
    if (!hot_) return "";
    return fmt::format(R"( <button id="hot"{}>hot loop: {}</button>)", listings_.link(hot_->where),
                       escape(short_position(hot_->where)));
  }

  [[nodiscard]] std::string findings() const {
    std::string items;
    for (const Note& note : findings_) {
      const Location where{note.file.c_str(), note.line};
      items += fmt::format("<li{}><b class=\"{}\">{}</b> {} <small>{}</small></li>\n",
                           listings_.link(where), note.kind, escape(note.title), escape(note.text),
                           escape(short_position(where)));
    }
    if (items.empty()) return "<p>No warnings, and no remarks on slow code.</p>";
    return "<ul>" + items + "</ul>";
  }

  [[nodiscard]] std::string panels() const {
    return panel("sbuf", "SBUF, for one partition", usage_chart(plan_, Space::sbuf, listings_)) +
           panel("psum", "PSUM, for one partition", usage_chart(plan_, Space::psum, listings_)) +
           panel("roofline", "Roofline, in GFLOP/s",
                 result_ ? roofline_chart(*result_, machine_limits(options()))
                         : "<p>This CPU cannot run the code, so nothing was measured.</p>") +
           panel("findings", "Warnings and remarks", findings());
  }

  const Call& call_;
  Compiled compiled_;
  const Plan& plan_;
  Listings listings_;
  std::optional<HotLoop> hot_;
  std::vector<Note> findings_;
  std::optional<BenchmarkResult> result_;
};

}  // namespace

std::string report_html(const Call& call, const BenchmarkOptions& options) {
  return Page(call, options).html();
}

}  // namespace detail

void save_report(const std::string& path, const Call& call, const BenchmarkOptions& options,
                 detail::Location where) {
  detail::AtomicFile file(path, where);  // First, so that a bad path costs no measuring.
  file.write(detail::report_html(call, options));
  file.commit();
}

}  // namespace tilewright
