"use strict";

// In machine code, a statement's longest unbroken run of lines tends to be its inner loop.
function longestRun(listing) {
  let best = { first: null, length: 0 };
  let run = best;
  for (const line of listing.querySelectorAll(".lit")) {
    if (line.previousElementSibling?.classList.contains("lit")) run.length += 1;
    else run = { first: line, length: 1 };
    if (run.length > best.length) best = run;
  }
  return best.first;
}

// Scrolls a listing, and never the page.
function reveal(listing) {
  const line = longestRun(listing);
  if (line) listing.scrollTop = line.offsetTop - listing.clientHeight / 4;
}

function light(chosen) {
  const at = chosen.classList.contains("lit") ? null : chosen.dataset.at;
  for (const element of document.querySelectorAll("[data-at]")) {
    element.classList.toggle("lit", element.dataset.at === at);
  }
  for (const listing of document.querySelectorAll(".code")) {
    if (!listing.contains(chosen)) reveal(listing);
  }
}

function show(chosen) {
  for (const tab of chosen.parentElement.querySelectorAll("[data-view]")) {
    tab.setAttribute("aria-pressed", tab === chosen);
    document.getElementById(tab.dataset.view).hidden = tab !== chosen;
  }
  reveal(document.getElementById(chosen.dataset.view));
}

function widen(button) {
  button.setAttribute("aria-pressed", button.closest(".pane").classList.toggle("wide"));
}

document.addEventListener("click", ({ target }) => {
  const linked = target.closest("[data-at]");
  if (linked) light(linked);
  else if (target.matches("[data-view]")) show(target);
  else if (target.matches(".widen")) widen(target);
});

// A narrow pane clips its lines, so each shows in full under the pointer.
document.addEventListener("mouseover", ({ target }) => {
  if (target.matches(".code div")) target.title ||= target.lastChild.textContent.trim();
});

for (const line of document.querySelectorAll("#source [data-at], li[data-at]")) {
  line.tabIndex = 0;
  line.addEventListener("keydown", ({ key }) => key === "Enter" && light(line));
}
