// The address holds the whole state, so that a link, a reload and Back all show the same thing:
//   #q=TEXT&in=CLASS&hide=VERDICT   filters
//   #finding=ID                     jumps to a finding
//   #cells=ID  or  #cell=ID         only the cells of one finding, or only one cell
"use strict";
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [form, list, shown, more] = ["filters", "list", "shown", "more"].map(byId);
const findings = [...document.querySelectorAll(".finding")];
const findingIds = findings.map((finding) => finding.id.replace("finding=", ""));
const findingsHeading = byId("findings")?.textContent;
const cells = [
  ...data.drawn.map(([id, verdict, classes, findings, html]) => ({ id, verdict, classes, findings, html })),
  ...data.passed.flatMap(([rules, ids]) =>
    ids.split("\n").map((id) => ({ id, verdict: "PASS", classes: [], findings: [], rules })),
  ),
];
const listedByIdOnly = cells.filter((cell) => !cell.html).length;
let matches = [];
let isTyping = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function address(state) {
  return "#" + new URLSearchParams(state);
}

function addCopyButtons(parent) {
  for (const command of parent.querySelectorAll(".command")) {
    const button = element("button", { type: "button", ariaLive: "polite" }, "Copy");
    button.onclick = async () => {
      const code = command.querySelector("code");
      try {
        await navigator.clipboard.writeText(code.textContent);
        button.textContent = "Copied";
      } catch {
        // A page served over plain HTTP has no clipboard.
        getSelection().selectAllChildren(code);
        button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    };
    command.append(button);
  }
}

// A cell that the page had no room to describe.
function bareCard(cell) {
  const badge = element("b", { className: `badge ${cell.verdict}` }, cell.verdict);
  const tags = element("span", { className: "tags" }, cell.classes.join(", "));
  const show = `${data.show} -- '${cell.id.replaceAll("'", "'\\''")}'`;
  return element(
    "details",
    { className: "cell" },
    element("summary", {}, badge, element("code", {}, cell.id), tags),
    cell.rules ? element("p", { className: "dim" }, `Rules that fired: ${cell.rules}`) : "",
    element("p", { className: "command" }, element("span", { className: "dim" }, "Inspect"), element("code", {}, show)),
  );
}

function draw(cell) {
  if (cell.html) list.insertAdjacentHTML("beforeend", cell.html);
  else list.append(bareCard(cell));
  const card = list.lastElementChild;
  const links = cell.findings.map((n) => element("a", { href: address({ finding: findingIds[n] }) }, `Finding ${n + 1}`));
  links.push(element("a", { href: address({ cell: cell.id }) }, "Link to this cell"));
  card.append(element("p", { className: "foot" }, ...links));
  card.open = matches.length <= 3;
  addCopyButtons(card);
}

function drawMore() {
  matches.slice(list.childElementCount, list.childElementCount + PAGE).forEach(draw);
  const filtered = matches.length < cells.length ? ` that match, among ${cells.length}` : "";
  const unsearched = form.elements.q.value && listedByIdOnly ? ` Only the ids of ${listedByIdOnly} were searched.` : "";
  shown.textContent = `Showing ${list.childElementCount} of ${matches.length} cells${filtered}.${unsearched}`;
  more.hidden = list.childElementCount === matches.length;
}

// A cell's id, input and output, without the page's own labels. It stays escaped, so the query is escaped to match.
function searchText(cell) {
  const labels = /<(?:th|dt|b class)[^>]*>[^<]*|<p class="command">.*?<\/p>|<summary>All[^<]*|<(?:td|dd|p|small)\b[^>]*>/g;
  return (cell.text ??= (cell.html ? cell.html.replace(labels, "\n").replace(/<[^>]*>/g, "") : escaped(cell.id)).toLowerCase());
}

function escaped(text) {
  return text.replace(/[&<>"]/g, (sign) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" })[sign]);
}

function render() {
  const state = new URLSearchParams(location.hash.slice(1));
  const [query, wanted, hidden] = [state.get("q") ?? "", state.get("in") ?? "", state.getAll("hide")];
  if (form.elements.q.value !== query) form.elements.q.value = query;
  form.elements.in.value = wanted;
  for (const box of form.querySelectorAll("[name=verdict]")) box.checked = !hidden.includes(box.value);

  const text = escaped(query.toLowerCase());
  const byCause = findings.map((finding) => finding.querySelector(".cause").textContent.toLowerCase().includes(query.toLowerCase()));
  const filtered = cells.filter(
    (cell) =>
      !hidden.includes(cell.verdict) &&
      (!wanted || cell.classes.includes(wanted)) &&
      (!text || cell.findings.some((n) => byCause[n]) || searchText(cell).includes(text)),
  );
  const left = new Set(filtered.flatMap((cell) => cell.findings));
  findings.forEach((finding, n) => (finding.hidden = !left.has(n)));
  if (findings.length) {
    byId("findings").textContent = left.size < findings.length ? `${left.size} of ${findingsHeading}` : findingsHeading;
  }

  const finding = findingIds.indexOf(state.get("cells"));
  matches = filtered;
  if (state.has("cells")) matches = filtered.filter((cell) => cell.findings.includes(finding));
  if (state.has("cell")) matches = filtered.filter((cell) => cell.id === state.get("cell"));
  const only = state.has("cells") ? `finding ${finding + 1 || state.get("cells")}` : state.get("cell");
  Object.assign(form.elements.only, { hidden: !only, textContent: `Only ${only} ✕`, title: "Show all cells again" });
  list.replaceChildren();
  drawMore();
  return state;
}

function jump(target) {
  if (target.tagName === "DETAILS") target.open = true;
  (target.querySelector("summary") ?? target).focus({ preventScroll: true });
  target.scrollIntoView();
}

function follow() {
  isTyping = false;
  const state = render();
  const finding = findings[findingIds.indexOf(state.get("finding"))];
  if (state.has("finding") && !finding) {
    shown.textContent = `This report has no finding ${state.get("finding")}. ${shown.textContent}`;
    jump(byId("cells"));
  } else if (finding) jump(finding);
  else if (state.has("cell") && matches.length) jump(list.firstElementChild);
  else if (state.has("cells") || state.has("cell")) jump(byId("cells"));
}

// One search is one step of the history, however many keys it took.
function filter(isSearch, keepsOnly) {
  const now = new URLSearchParams(location.hash.slice(1));
  const hidden = [...form.querySelectorAll("[name=verdict]:not(:checked)")].map((box) => ["hide", box.value]);
  const state = [["q", form.elements.q.value], ["in", form.elements.in.value], ...hidden];
  if (keepsOnly) state.push(["cells", now.get("cells")]);
  history[isSearch && isTyping ? "replaceState" : "pushState"](null, "", address(state.filter(([, value]) => value)));
  isTyping = isSearch;
  render();
  const results = keepsOnly && now.has("cells") ? byId("cells") : document.querySelector("main");
  if (results.getBoundingClientRect().top < 0) results.scrollIntoView();
}

form.oninput = (event) => filter(event.target.name === "q", true);
form.onsubmit = (event) => event.preventDefault();
form.elements.only.onclick = () => {
  filter(false, false);
  jump(byId("cells"));
};
more.onclick = () => {
  const drawn = list.childElementCount;
  drawMore();
  list.children[drawn].querySelector("summary").focus();
};
document.onclick = (event) => {
  if (event.target.hash === location.hash && location.hash) follow(); // the address stays, so no event would follow
};
document.onkeydown = (event) => {
  if (event.key === "/" && event.target !== form.elements.q) {
    event.preventDefault();
    form.elements.q.focus();
  }
};
addEventListener("hashchange", follow);
addCopyButtons(document);
form.hidden = false;
follow();
