// What every page does: tables that sort and filter, and links within the page.
"use strict";

const FILTERED_FROM = 16;
const PREFIXES = { k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15 };
const collator = new Intl.Collator("en", { numeric: true });

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** The first figure in a cell such as "1,920", "+5.0%", "99.3M" or "from 12". */
function figureIn(text) {
  const [, digits, prefix] = text.replaceAll(",", "").match(/(-?[\d.]+(?:e-\d+)?)([kMGTP]?)/) ?? [];
  return digits * (PREFIXES[prefix] ?? 1);
}

function sorted(rows, header, sign) {
  const isWords = header.align === "left";
  const keyed = rows.map((row) => {
    const text = row.cells[header.cellIndex].textContent;
    return { row, key: isWords ? text : figureIn(text) };
  });
  const isEmpty = ({ key }) => key === "-" || Number.isNaN(key);
  const compare = isWords ? collator.compare : (a, b) => a - b;
  keyed.sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a.key, b.key));
  return keyed.map(({ row }) => row);
}

/** Only the first rows that match are in the document, so that a long table stays quick. */
function enliven(box) {
  const body = box.querySelector("tbody");
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  let rows = [...body.rows];

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const found = rows.filter((row) => {
      row.words ??= Array.from(row.cells, (cell) => cell.textContent.toLowerCase()).join(" ");
      return words.every((word) => row.words.includes(word));
    });
    const first = found.slice(0, box.dataset.most);
    first.forEach((row) => (row.hidden = false));
    body.replaceChildren(...first);
    const count = found.length.toLocaleString("en");
    box.querySelector("output").value = `${first.length} of ${count} shown`;
  }

  if (rows.length >= FILTERED_FROM) box.prepend(filter);
  filter.oninput = show;
  const headers = rows.length > 1 ? box.querySelectorAll("th:not(:empty)") : [];
  for (const header of headers) {
    header.replaceChildren(element("button", { textContent: header.textContent }));
    header.onclick = () => {
      const isRising = header.ariaSort !== "ascending";
      headers.forEach((each) => (each.ariaSort = null));
      header.ariaSort = isRising ? "ascending" : "descending";
      rows = sorted(rows, header, isRising ? 1 : -1);
      show();
    };
  }
}

/** Goes to "#ANCHOR", or to "#ANCHOR/START/END" in its chart. */
function follow(address) {
  const [anchor, ...range] = address.slice(1).split("/");
  const target = document.getElementById(anchor);
  if (!target) return;
  if (target.showModal) target.showModal();
  else target.scrollIntoView();
  (target.querySelector("figure") ?? target).zoom?.(range.map(Number));
}

// A notebook's frame would load its host's address for a link, so links are followed by hand.
addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a") ?? target.closest("tr")?.querySelector("td > a");
  if (!link || link.download) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});
addEventListener("load", () => follow(location.hash));

document.querySelectorAll(".numbers").forEach(enliven);
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.prepend(element("button", { textContent: "Close", onclick: () => dialog.close() }));
}
