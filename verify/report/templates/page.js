// Search, filters, copy buttons and unfolding. The page reads whole without them.
// An element with data-item can be filtered, by that kind and by its text. One with data-group holds such items,
// lends them its data-group as further text, and goes when they all do.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const finder = document.querySelector(".finder");
const MOST_UNFOLDED = 12;
let unfolded = [];

function textOf(item) {
  const parts = [item.textContent];
  for (let group = item; (group = group.parentElement.closest("[data-group]")); ) parts.push(group.dataset.group);
  return parts.join(" ").toLowerCase();
}

function filter() {
  const words = finder.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = finder.elements.kind.value;
  const isActive = Boolean(words.length || kind);
  for (const item of all("[data-item]")) {
    item.searched ??= textOf(item);
    const isOfKind = !kind || item.dataset.item.split(" ").includes(kind);
    item.hidden = !(isOfKind && words.every((word) => item.searched.includes(word)));
  }
  for (const group of all("[data-group]")) {
    group.hidden = isActive && !group.querySelector("[data-item]:not([hidden])");
  }
  const shown = all("[data-item]:not([hidden])").length;
  finder.elements.count.value = isActive ? `${shown} ${shown === 1 ? "match" : "matches"}` : "";
  for (const fold of unfolded) fold.open = false;
  const folds = isActive ? all("details[data-group]:not([hidden])") : [];
  unfolded = folds.length > MOST_UNFOLDED ? [] : folds.filter((fold) => !fold.open);
  for (const fold of unfolded) fold.open = true;
}

function reveal(target) {
  if (!target) return;
  if (target.closest("[hidden]")) {
    finder.reset();
    filter();
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  const handle = target.matches("details") ? target.querySelector("summary") : target;
  if (handle.tabIndex < 0) handle.tabIndex = -1;
  handle.focus({ preventScroll: true });
}

// Enter goes to what bears that name, and otherwise to the first match.
function goToMatch(event) {
  event.preventDefault();
  const wanted = finder.elements.words.value.trim().toLowerCase();
  const named = all("[data-name]:not([hidden])").find((each) => each.dataset.name.toLowerCase().endsWith(wanted));
  reveal((wanted && named) || document.querySelector("[data-item]:not([hidden])"));
}

if (finder) {
  finder.hidden = false;
  finder.addEventListener("input", filter);
  finder.addEventListener("submit", goToMatch);
  finder.elements.unfold.addEventListener("click", ({ target: button }) => {
    const open = button.textContent === "Unfold all";
    for (const fold of all("details[data-item], details[data-group]")) fold.open = open;
    button.textContent = open ? "Fold all" : "Unfold all";
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || finder.contains(event.target)) return;
    event.preventDefault();
    finder.elements.words.focus();
    finder.elements.words.select();
  });
}

for (const text of all("pre[data-copy]")) {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(text);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  text.before(button);
}

const revealFragment = (fragment) => reveal(document.getElementById(fragment.slice(1)));
addEventListener("hashchange", () => revealFragment(location.hash));
addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link && link.hash === location.hash) revealFragment(link.hash);
});
revealFragment(location.hash);

// Where the style sheet cannot print what is folded.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => openedForPrint.forEach((fold) => (fold.open = false)));
