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

const hotButton = document.getElementById("hot");
let followsHotLoop = false;

// Scrolls a listing, and never the page.
function reveal(listing) {
  const hot = followsHotLoop && listing.querySelector(".hot");
  const line = hot || longestRun(listing);
  if (line) listing.scrollTop = line.offsetTop - (hot ? 20 : listing.clientHeight / 4);
}

function light(chosen) {
  followsHotLoop = chosen === hotButton;
  const at = chosen.classList.contains("lit") && !followsHotLoop ? null : chosen.dataset.at;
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
  reveal(button.closest(".pane").querySelector(".code:not([hidden])"));
}

document.addEventListener("click", ({ target }) => {
  const linked = target.closest("[data-at]");
  if (linked) light(linked);
  else if (target.matches("[data-view]")) show(target);
  else if (target.matches(".widen")) widen(target);
});

for (const line of document.querySelectorAll("#source [data-at], li[data-at]")) {
  line.tabIndex = 0;
  line.addEventListener("keydown", ({ key }) => key === "Enter" && light(line));
}

if (hotButton?.dataset.at) light(hotButton);
