const figures = JSON.parse(document.getElementById("figures").textContent);
const charts = [...document.querySelectorAll(".chart")];

// Buttons are listed one by one, so that no Plotly release can add one that sends data away.
function configOf(figure) {
  const buttons = figure.layout.dragmode ? ["zoom2d", "pan2d", "resetScale2d", "toImage"] : ["toImage"];
  return { displaylogo: false, modeBarButtons: [buttons] };
}

async function drawAll() {
  for (const chart of charts) {
    const figure = figures[chart.dataset.figure];
    // On a touch screen a drag should scroll the page.
    if (matchMedia("(pointer: coarse)").matches) figure.layout.dragmode = false;
    await Plotly.newPlot(chart, figure.data, figure.layout, configOf(figure));
    makeScalable(chart);
  }
  document.documentElement.classList.add("drawn");
}

// Printing waits for no redraw, so on paper the style sheet scales each drawing as it stands.
function makeScalable(chart) {
  const { clientWidth: width, clientHeight: height } = chart;
  for (const svg of chart.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  chart.style.setProperty("--width", `${width}px`);
  chart.style.setProperty("--shape", `${width} / ${height}`);
}

addEventListener("resize", () => {
  if (matchMedia("print").matches) return;
  for (const chart of charts) {
    if (!chart.layout || chart.style.getPropertyValue("--width") === `${chart.clientWidth}px`) continue;
    makeScalable(chart);
    Plotly.relayout(chart, { width: chart.clientWidth, height: chart.clientHeight });
  }
});

// Inside a notebook's frame a plain #link would load the notebook itself.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const target = document.getElementById(link.getAttribute("href").slice(1));
  if (target.tagName === "DETAILS") target.open = true;
  target.scrollIntoView();
});

drawAll();
