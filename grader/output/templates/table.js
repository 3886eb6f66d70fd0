// Only the rows on show stay in the document, which keeps a class of thousands quick.
const PAGE = 50;
const body = document.querySelector("tbody"), search = document.querySelector("input");
const more = document.querySelector("#more"), headings = [...document.querySelectorAll("th")];
const collator = new Intl.Collator(undefined, { numeric: true });
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const spaced = (text) => " " + fold(text).replace(/[^\p{L}\p{N}]+/gu, " ");
const named = headings.findIndex((heading) => heading.matches(".n"));
const rows = [...body.rows].map((element) => {
  const cells = [...element.cells].map((cell) => cell.textContent.trim());
  return { element, cells, who: fold(cells.slice(0, named).join(" ")), text: spaced([...cells, element.dataset.also].join(" ")) };
});
// The view is kept in the browser's history, so that Back returns to it.
let { limit, column, sign } = { limit: PAGE, column: null, sign: 1, ...history.state };
search.value = history.state?.words ?? "";

function show(count) {
  history.replaceState({ limit, column, sign, words: search.value }, "");
  // A word has to begin a word. Only digits and Chinese are also found inside an id or a name.
  const has = (row, word) => row.text.includes(spaced(word)) || (/[\d\p{sc=Han}]/u.test(word) && row.who.includes(word));
  const words = fold(search.value).split(/\s+/).filter(Boolean);
  const found = rows.filter((row) => words.every((word) => has(row, word)));
  const shown = found.slice(0, count);
  body.replaceChildren();
  for (const { element } of shown) body.appendChild(element).hidden = false;
  document.querySelector("[role=status]").textContent = `Showing ${shown.length} of ${found.length}`;
  more.hidden = shown.length === found.length;
}

function sort() {
  for (const other of headings) other.ariaSort = null;
  headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = headings[column].matches(".n") ? (a, b) => a - b : collator.compare;
  const blank = (text) => text === "" || text === "–";
  rows.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    blank(a) || blank(b) ? blank(a) - blank(b) : sign * compare(a, b));
}

headings.forEach((heading, at) => heading.addEventListener("click", () => {
  [column, sign] = [at, at === column ? -sign : 1];
  sort();
  show(limit = PAGE);
}));
search.addEventListener("input", () => show(limit = PAGE));
more.addEventListener("click", () => {
  const next = limit;
  show(limit += 10 * PAGE);
  body.rows[next].querySelector("a")?.focus();
});
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show(limit));
if (headings[column]) sort();
show(limit);
