// Tables whose rows can be chosen, by mouse or arrow keys, and sorted.

// Marks one row, and scrolls its table to it, but never the page.
function markRow(table, row) {
  for (const other of table.querySelectorAll("[aria-current]")) other.removeAttribute("aria-current");
  if (!row) return;
  row.setAttribute("aria-current", "true");
  const scroller = table.parentElement;
  const [inner, outer] = [row.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const above = inner.top - outer.top - table.tHead.offsetHeight;
  scroller.scrollTop += Math.min(above, 0) + Math.max(inner.bottom - outer.top - scroller.clientHeight, 0);
}

class Rows {
  // `onChoose` takes the index of a row in the page's own order.
  constructor(table, onChoose) {
    const body = table.tBodies[0];
    Object.assign(this, { table, rows: [...body.rows] });
    this.rows.forEach((row, index) => {
      row.tabIndex = index ? -1 : 0;
      row.onclick = () => onChoose(index);
    });
    body.onkeydown = (event) => {
      const { target, key } = event;
      const next = {
        ArrowDown: target.nextElementSibling ?? target, ArrowUp: target.previousElementSibling ?? target,
        Home: body.firstElementChild, End: body.lastElementChild, Enter: target,
      }[key];
      if (!next) return;
      event.preventDefault();
      next.focus({ preventScroll: true });
      next.click();
    };
  }

  // The table is one stop of the Tab key, at this row.
  mark(index) {
    markRow(this.table, this.rows[index]);
    if (this.rows[index]) this.rows.forEach((row, i) => (row.tabIndex = i === index ? 0 : -1));
  }

  // Blanks come last either way. Gives the new order in words.
  sortBy(header) {
    const rises = header.getAttribute("aria-sort") !== "ascending";
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", rises ? "ascending" : "descending");
    const cellOf = (row) => row.cells[header.cellIndex];
    const compare = (a, b) =>
      "value" in a.dataset ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const inOrder = (a, b) => !a.textContent - !b.textContent || (rises ? compare(a, b) : compare(b, a));
    this.table.tBodies[0].append(...[...this.rows].sort((a, b) => inOrder(cellOf(a), cellOf(b))));
    this.table.parentElement.scrollTop = 0;
    const direction = rises ? "rising" : "falling";
    return `by ${header.textContent}, ${cellOf(this.rows[0]).dataset[direction] ?? direction}`;
  }
}
