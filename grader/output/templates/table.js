// Only the rows on show stay in the document, which keeps a class of thousands quick.
const PAGE = 50;
const body = document.querySelector("tbody"), search = document.querySelector("input");
const more = document.querySelector("#more"), headings = [...document.querySelectorAll("th")];
const collator = new Intl.Collator(undefined, { numeric: true });
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((element) => {
  const cells = [...element.cells].map((cell) => cell.textContent.trim());
  return { element, cells, text: fold([...cells, element.dataset.also].join(" ")) };
});
let limit = PAGE;

function show(count) {
  const words = fold(search.value).split(/\s+/);
  const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
  const shown = found.slice(0, count);
  body.replaceChildren();
  for (const { element } of shown) body.appendChild(element).hidden = false;
  document.querySelector("[role=status]").textContent = `Showing ${shown.length} of ${found.length}`;
  more.hidden = shown.length === found.length;
}

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = heading.matches(".n") ? (a, b) => a - b : collator.compare;
  const blank = (text) => text === "" || text === "–";
  rows.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    blank(a) || blank(b) ? blank(a) - blank(b) : sign * compare(a, b));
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
show(limit);
