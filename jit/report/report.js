"use strict";

// Scrolls a listing, and never the page, to its first lit line.
function reveal(listing) {
  const line = listing.querySelector(".lit");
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

for (const line of document.querySelectorAll("#source [data-at], li[data-at]")) {
  line.tabIndex = 0;
  line.addEventListener("keydown", ({ key }) => key === "Enter" && light(line));
}
