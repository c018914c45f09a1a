// Shows one function at a time, and marks all that stems from one line of the source. The address
// ends in #FUNCTION or #FUNCTION:LINE, so that a view can be linked to.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const tabs = all("nav button");
const [source, summary, assembly] = all(".pane");
const outputs = all("output");
let shown = 0;
let marked = 0;
let place = 0; // among the marked pieces of assembly

const articles = (number) => [summary.children[number], assembly.children[number]];
const linked = (root, line) => all(`[data-line="${line}"]`, root);
const mentions = (number, line) => articles(number).some((root) => linked(root, line).length);

// Scrolls the pane alone, and only if the element is out of sight.
function reveal(pane, element) {
  if (!element) return;
  const top = element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 0 || top > pane.clientHeight - 40) pane.scrollTop += top - pane.clientHeight / 4;
}

function show(number) {
  shown = number;
  tabs.forEach((tab, other) => {
    tab.setAttribute("aria-current", other === number);
    for (const article of articles(other)) article.hidden = other !== number;
  });
  const elements = articles(number).flatMap((root) => all("[data-line]", root));
  const lines = new Set(elements.map((element) => element.dataset.line));
  for (const item of all("li", source)) item.classList.toggle("linked", lines.has(item.dataset.line));
  summary.scrollTop = assembly.scrollTop = 0;
}

// Each further click on a line of the source goes on to its next piece of assembly.
function mark(line, clickedPane) {
  const [rows, pieces] = articles(shown).map((root) => linked(root, line));
  place = line === marked && clickedPane === source ? (place + 1) % (pieces.length || 1) : 0;
  marked = line;
  for (const element of all(".marked")) element.classList.remove("marked");
  for (const element of [...linked(source, line), ...rows, ...pieces]) element.classList.add("marked");
  if (clickedPane !== source) reveal(source, linked(source, line || tabs[shown].value)[0]);
  if (clickedPane !== summary) reveal(summary, rows.find((row) => !row.closest("details:not([open])")));
  if (clickedPane !== assembly) reveal(assembly, pieces[place]);
  const count = pieces.reduce((sum, piece) => sum + piece.textContent.split("\n").length - 1, 0);
  outputs[0].value = line ? `line ${line}` : "click a line to follow it";
  outputs[1].value = line ? `${count} instruction${count === 1 ? "" : "s"} from line ${line}` : "";
  history.replaceState(null, "", `#${tabs[shown].textContent}${line ? `:${line}` : ""}`);
}

// The function that is shown if it uses the line, or else the one whose description holds it.
function functionAt(line) {
  const start = Math.max(...tabs.map((tab) => Number(tab.value)).filter((first) => first <= line));
  if (mentions(shown, line) || Number(tabs[shown].value) === start) return shown;
  return Math.max(0, tabs.findIndex((tab) => Number(tab.value) === start));
}

function followAddress() {
  const [name, line] = location.hash.slice(1).split(":");
  show(Math.max(0, tabs.findIndex((tab) => tab.textContent === name)));
  mark(Number.parseInt(line, 10) || 0);
}

for (const pane of [source, summary, assembly]) {
  pane.addEventListener("click", (event) => {
    const line = Number(event.target.closest("[data-line]")?.dataset.line);
    if (!line || !getSelection().isCollapsed) return;
    const number = pane === source ? functionAt(line) : shown;
    if (number !== shown) show(number);
    mark(line, pane);
  });
}
tabs.forEach((tab, number) => {
  tab.addEventListener("click", () => {
    show(number);
    mark(0);
  });
});
addEventListener("hashchange", followAddress);
followAddress();
