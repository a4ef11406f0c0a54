// Added to a report by test_report.py. It clicks as a reader would, and records what the page shows.
"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const panes = ["source", "schedule", "loops", "assembly"];

// Goes through hit testing, so a line that is covered or off screen cannot be clicked.
function click(element) {
  element.scrollIntoView({ block: "center", inline: "start" });
  const box = element.getBoundingClientRect();
  document.elementFromPoint(box.left + 8, box.top + box.height / 2).click();
}

function inView(id, selector = ".lit") {
  const frame = document.getElementById(id).getBoundingClientRect();
  return all(`#${id} ${selector}`).some((line) => {
    const box = line.getBoundingClientRect();
    return box.height > 0 && box.top >= frame.top && box.bottom <= frame.bottom;
  });
}

const look = () => ({
  source: texts("#source .lit"),
  lines: [...new Set(texts(".code .lit i"))],
  inView: panes.filter((id) => inView(id)),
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
  clipped: [document.documentElement, ...all("main, section, .code")]
    .filter((element) => element.scrollWidth > element.clientWidth)
    .map((element) => element.id || element.localName),
  hot: Object.fromEntries(all(".hot").map((line) => [line.parentElement.id, line.textContent])),
  hotInView: panes.filter((id) => inView(id, ".hot")),
  notes: all(".note").map((note) => {
    let line = note;
    while (line.matches(".note")) line = line.previousElementSibling;
    return [note.textContent, line.textContent];
  }),
  tileShare: Math.max(0, ...all("#sbuf .tile").map((tile) => 1 - tile.getBBox().y / 184)),
  shapes: ["#sbuf .tile", "#sbuf .limit", "#psum .tile", "#roofline .kernel"].map(
    (selector) => all(selector).filter((shape) => shape.getBBox().width > 0).length,
  ),
  atFirst: look(),
};
click(sourceLine("tw::load"));
seen.afterLoad = look();
click(sourceLine("tw::store"));
seen.afterStore = look();
click(sourceLine("tw::load"));
click(all("#assembly [data-at]").findLast((e) => e.dataset.at === sourceLine("tw::store").dataset.at));
seen.afterAssembly = look();
click(document.querySelector('[data-view="plan"]'));
seen.shownTabs = all(".code").filter((view) => view.offsetHeight > 0).map((view) => view.id);
click(sourceLine("tw::store"));
seen.afterSecondClick = look();
click(document.getElementById("hot"));
seen.hotAgain = panes.filter((id) => inView(id, ".hot"));
document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen));
