// Sort a table by the column whose header is activated.
for (const headerCell of document.querySelectorAll(".table thead tr:last-child th")) {
  const sortRows = () => {
    const body = headerCell.closest("table").tBodies[0];
    const sign = headerCell.ariaSort === "ascending" ? -1 : 1;
    const getText = (row) => row.cells[headerCell.cellIndex].textContent;
    const getNumber = (row) => parseFloat(getText(row).replace(/[,<]/g, "").replace("−", "-")) || 0;
    const compareRows = headerCell.style.textAlign === "right"
      ? (a, b) => getNumber(a) - getNumber(b)
      : (a, b) => getText(a).localeCompare(getText(b));
    body.append(...[...body.rows].sort((a, b) => sign * compareRows(a, b)));
    for (const cell of headerCell.parentNode.cells) cell.ariaSort = null;
    headerCell.ariaSort = sign > 0 ? "ascending" : "descending";
  };
  headerCell.tabIndex = 0;
  headerCell.addEventListener("click", sortRows);
  headerCell.addEventListener("keydown", (event) => event.key === "Enter" && sortRows());
}

// Open the part that a link of the contents leads to.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
