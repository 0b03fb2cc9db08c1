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
  }
  document.documentElement.classList.add("drawn");
}

function refit() {
  for (const chart of charts) {
    if (chart.layout) Plotly.relayout(chart, { width: chart.clientWidth, height: chart.clientHeight });
  }
}

// Plotly follows the window only after a delay, which printing does not wait for.
matchMedia("print").addEventListener("change", refit);
addEventListener("resize", refit);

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
