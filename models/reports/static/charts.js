"use strict";

const LEAST_PLOT_SHARE = 0.6; // of the height that a chart asks for
const LABEL_GAP = 4; // pixels
const LABEL_HEIGHT = 12; // of the letters; how much taller their box is depends on the font and the browser

// The buttons are listed one by one, so that none of plotly's can send a chart anywhere.
async function drawChart(element, figure) {
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["resetScale2d", "toImage"]] };
  const isNew = !element.data;
  await Plotly.react(element, figure.data, figure.layout, config);
  if (isNew) element.on("plotly_afterplot", () => separateLabels(element));
  separateLabels(element);
}

const plotArea = (chart) => chart.querySelector(".nsewdrag")?.getBoundingClientRect();

// Slides the words of marks and the names of points in from the edge, and hides each that would overprint an earlier one.
function separateLabels(chart) {
  const { left, right } = plotArea(chart) ?? {};
  const written = [];
  for (const label of chart.querySelectorAll(".layer-below .shape-label-text, .textpoint text")) {
    label.style.translate = "";
    const box = label.getBoundingClientRect();
    const slide = Math.max(left - box.left, Math.min(right - box.right, 0));
    box.x += slide;
    const group = label.closest(".shape-group, .textpoint");
    const post = group.querySelector("path")?.getBoundingClientRect();
    const zoomedAway = post && (post.right < left - 1 || post.left > right + 1);
    const hidden = zoomedAway || box.width > right - left || written.some((other) => collide(box, other));
    label.style.translate = `${slide}px`;
    group.style.visibility = hidden ? "hidden" : "";
    if (!hidden) written.push(box);
  }
}

function collide(one, other) {
  const gap = Math.max(one.left, other.left) - Math.min(one.right, other.right);
  return gap < LABEL_GAP && Math.abs(one.top + one.bottom - other.top - other.bottom) / 2 < LABEL_HEIGHT;
}

// plotly takes the room for long names and legends out of the plot. A report has more paper, so the chart grows.
async function makeRoom(chart) {
  const wanted = LEAST_PLOT_SHARE * chart.layout.height;
  const lacking = () => Math.floor(wanted - plotArea(chart).height);
  while (lacking() > 0 && chart.layout.height < 10 * wanted) {
    const height = chart.layout.height + lacking();
    chart.style.height = `${height}px`;
    await Plotly.relayout(chart, { height });
  }
}

// A report carries each figure as JSON just after its place.
Promise.all(
  [...document.querySelectorAll(".chart + script")].map(async (figure) => {
    await drawChart(figure.previousElementSibling, JSON.parse(figure.textContent));
    await makeRoom(figure.previousElementSibling);
  }),
).then(() => document.body.classList.add("drawn"));
