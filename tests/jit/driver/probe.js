// Added to a report by test_report.py. It clicks as a reader would, and records what the page shows.
"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const panes = ["source", "graph", "loops", "llvm_optimised", "assembly"];

// Goes through hit testing, so a line that is covered or off screen cannot be clicked.
function click(element) {
  element.scrollIntoView({ block: "center", inline: "start" });
  const box = element.getBoundingClientRect();
  document.elementFromPoint(box.left + 8, box.top + box.height / 2).click();
}

function inView(id) {
  const frame = document.getElementById(id).getBoundingClientRect();
  return all(`#${id} .lit`).some((line) => {
    const box = line.getBoundingClientRect();
    return box.height > 0 && box.top >= frame.top && box.bottom <= frame.bottom;
  });
}

const look = () => ({
  source: texts("#source .lit"),
  lines: [...new Set(texts(".code .lit i"))],
  inView: panes.filter(inView),
  tiles: all("svg .lit").length,
});
const sourceLine = (word) => all("#source [data-at]").find((e) => e.textContent.includes(word));

const seen = {
  title: document.title,
  heading: texts("h1")[0],
  header: texts("header")[0],
  source: texts("#source")[0],
  findings: texts("#findings li"),
  svg: texts("svg").join(" "),
  tags: [...new Set(all("body *").map((element) => element.localName))],
  scripts: document.scripts.length,
  references: all("[src], [href]").length,
  lefts: panes.map((id) => document.getElementById(id).getBoundingClientRect().left),
  shapes: ["#sbuf .tile", "#sbuf .limit", "#psum .tile", "#roofline .kernel"].map(
    (selector) => all(selector).filter((shape) => shape.getBBox().width > 0).length,
  ),
  atFirst: look(),
};
click(sourceLine("tw::store"));
seen.afterStore = look();
click(sourceLine("tw::load"));
seen.afterLoad = look();
click(all("#assembly [data-at]").findLast((e) => e.dataset.at === sourceLine("tw::store").dataset.at));
seen.afterAssembly = look();
click(document.querySelector('[data-view="plan"]'));
seen.shownTabs = all(".code").filter((view) => view.offsetHeight > 0).map((view) => view.id);
click(sourceLine("tw::store"));
seen.afterSecondClick = look();
document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen));
