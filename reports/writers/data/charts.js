// Draws each figure's plot with Plotly. `reports/charts.py` says what a plot holds.
"use strict";

// One stall must not flatten the rest: a timed panel ends at this multiple of its 95th percentile.
const HEADROOM = 3;
// A line breaks at a pause of this many sample periods.
const PAUSE_PERIODS = 3;
const ROW_PX = 24, TIMED_PX = 80, PANEL_PX = 280, AXIS_PX = 52, PHONE_PX = 560;
const SYMBOLS = { rings: "circle-open", bounds: "triangle-right", bad: "x", doubt: "diamond" };
const PATTERNS = { bad: "x", doubt: "/" };
const DASHES = ["solid", "dot", "dashdot", "dash", "longdash"];
const dark = matchMedia("(prefers-color-scheme: dark)");
const isTouched = matchMedia("(pointer: coarse)").matches;

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });
const number = (value) =>
  Math.abs(value) < 1e4 ? digits.format(value) : compact.format(value).replace("B", "G");
const middle = (values, share) => values.toSorted()[Math.floor(share * (values.length - 1))];

/** A name as text, since Plotly reads tags and formulas in it. A long one loses its middle. */
function text(name, most = 80) {
  const spelled = (mark) => `\\x${mark.charCodeAt().toString(16).padStart(2, "0")}`;
  const letters = [...name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, spelled)];
  if (letters.length > most) letters.splice(most / 2, letters.length - most + 1, "\u2026");
  return letters.join("").replace(/[&<$]/g, (mark) => `&#${mark.charCodeAt()};`);
}

function floats(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Float32Array(bytes.buffer);
}

function plotOf(figure) {
  const { plot, arrays } = JSON.parse(figure.querySelector("script").text);
  const values = arrays.map(floats);
  for (const series of plot.panels.flatMap((panel) => panel.series)) {
    for (const name of ["x", "y", "low", "high", "jumps"]) series[name] = values[series[name]];
    const { x, y, jumps } = series;
    let time = 0, next = 0;
    const timeOf = (ms, at) => (time = at === jumps[next] ? x[next++] : time + ms / 1000);
    if (jumps) series.x = new Float64Array(y).map(timeOf);
    if (series.style === "frames") series.low = series.x.map((end, at) => end - y[at] / 1000);
    const steps = series.x.slice(1, 1000).map((each, at) => each - series.x[at]);
    series.period = middle(steps, 0.9) || 0;
  }
  return plot;
}

/** The lowest and the highest sample in each `step` of the view, and a break at each pause. */
function thinned({ x, y, low, period }, [start, end], step) {
  const points = [];
  let lowest, highest, bucket, last;
  const keep = () => {
    const places = new Set([Math.min(lowest, highest), Math.max(lowest, highest)]);
    if (lowest !== undefined) places.forEach((at) => points.push([x[at], y[at]]));
  };
  for (let at = 0; at < x.length && !(x[last] > end); at++) {
    if (Number.isNaN(y[at]) || x[at + 1] < start) continue;
    const from = low?.[at] ?? x[at] - period;
    const resumes = !(from - x[last] <= Math.max(PAUSE_PERIODS * period, step));
    if (resumes || Math.floor(x[at] / step) !== bucket) {
      keep();
      [lowest, highest, bucket] = [at, at, Math.floor(x[at] / step)];
    }
    if (resumes) points.push([from, NaN], ...(low ? [[from, y[at]]] : []));
    if (y[at] < y[lowest]) lowest = at;
    if (y[at] > y[highest]) highest = at;
    last = at;
  }
  keep();
  return { x: points.map(([at]) => at), y: points.map(([, value]) => value) };
}

/** The spans in view. None is thinner than `step`, and those that then overlap are joined. */
function joined({ x, y, low, names }, [start, end], step) {
  const spans = [], lasts = {};
  x.forEach((to, at) => {
    if (to < start || low[at] > end) return;
    const last = lasts[y[at]], name = names?.[at] ?? "";
    const from = Math.max(low[at], start);
    if (from < last?.to + step && last.name === name) last.to = Math.max(last.to, to);
    else spans.push((lasts[y[at]] = { from, to: Math.max(to, from + step), row: y[at], name }));
  });
  return spans.map((span) => ({ ...span, to: Math.min(span.to, end) }));
}

function spanTrace(series, spans, color) {
  const range = ({ from, to }) => `${+from.toFixed(3)} to ${+to.toFixed(3)}`;
  return {
    type: "bar", orientation: "h", width: 0.8,
    base: spans.map(({ from }) => from),
    x: spans.map(({ from, to }) => to - from),
    y: spans.map(({ row }) => row),
    text: spans.map(({ name }) => text(name)),
    textposition: "inside", insidetextanchor: "start", textangle: 0,
    insidetextfont: { color: colour(series.tone === "scene" ? "ink" : "card") },
    hovertext: spans.map((span) => `${text(span.name || series.label)}: ${range(span)}`),
    marker: { color, line: { width: series.tone === "scene" ? 1 : 0, color: colour("card") } },
  };
}

/** A series over time. A sample above `top` gets a triangle there, and one alone gets a dot. */
function timedTraces(series, { x, y }, top, color, dash) {
  const shown = y.map((value) => Math.min(value, top)), name = text(series.label);
  const line = {
    x, y: shown, mode: series.style === "dots" ? "markers" : "lines",
    line: { color, dash, width: 1.3, shape: series.low ? "vh" : "linear" },
    marker: { color, size: 8, symbol: "x" },
    hoverinfo: "x+text", hovertext: y.map((value) => `${name}: ${number(value)}`),
  };
  const isAlone = (at) => !(Number.isFinite(y[at - 1]) || Number.isFinite(y[at + 1]));
  const places = [...y.keys()].filter((at) => y[at] > top || (y[at] >= 0 && isAlone(at)));
  const highest = y.indexOf(Math.max(...places.map((at) => y[at])));
  const marks = {
    x: places.map((at) => x[at]), y: places.map((at) => shown[at]),
    mode: "markers+text", textposition: "middle right", hoverinfo: "skip", showlegend: false,
    marker: { color, symbol: places.map((at) => (y[at] > top ? "triangle-up" : "circle")) },
    text: places.map((at) => (at === highest && y[at] > top ? number(y[at]) : "")),
  };
  return places.length && series.style !== "dots" ? [line, marks] : [line];
}

/** A series of dots, bars or a line, with its band or whiskers. */
function plainTraces(series, panel, plot, color, dash) {
  const { x, y, low, high, style = "line", tone } = series;
  const [along, value] = panel.rows ? ["x", x] : ["y", y];
  const said = (at) => [
    text(series.names?.[at] ?? panel.rows?.[y[at]] ?? plot.x_names?.[x[at]] ?? series.label),
    !(panel.rows || plot.x_names) && `${text(plot.axis)}: ${number(x[at])}`,
    `${text(panel.rows ? plot.axis : panel.title)}: ${number(value[at])}`,
    low?.[at] < high?.[at] && `range: ${number(low[at])} to ${number(high[at])}`,
    series.names || plot.x_names || panel.rows ? text(series.label) : "",
  ];
  const hovertext = Array.from(x, (_, at) => said(at).filter(Boolean).join("<br>"));
  const trace = { x, y, hovertext, marker: { color }, line: { color, dash, width: 1.5 } };
  if (style === "bars") {
    const shape = PATTERNS[tone] ?? "";
    const pattern = { shape, solidity: 0.75, bgcolor: colour("card"), fgcolor: color };
    return [{ ...trace, type: "bar", orientation: "h", width: 0.7, marker: { color, pattern } }];
  }
  if (style === "line") {
    const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
    const filled = { fill: "tonexty", fillcolor: `${color}30` };
    const band = [{ ...edge, y: low }, { ...edge, y: high, ...filled }];
    return [...(low ? band : []), { ...trace, mode: "lines" }];
  }
  const whiskers = low && {
    array: high.map((each, at) => each - value[at]),
    arrayminus: low.map((each, at) => value[at] - each),
    color: `${color}60`, width: 0, thickness: panel.rows ? 7 : 1,
  };
  const marker = { color, size: 8, symbol: SYMBOLS[style] ?? SYMBOLS[tone] ?? "circle" };
  return [{ ...trace, mode: "markers", marker, [`error_${along}`]: whiskers }];
}

/** A panel's traces, its y axis and the shapes that it adds. */
function panelOf(panel, plot, view, width) {
  const step = (view[1] - view[0]) / width, { rows, level } = panel;
  const traces = [], shapes = [], axis = { fixedrange: Boolean(plot.timed || rows) };
  const lines = panel.series.map((each) => plot.timed && !rows && thinned(each, view, 2 * step));
  const tops = lines.map((line, place) => {
    if (!line || panel.series[place].style === "dots") return 0;
    const known = Float64Array.from(line.y.filter(Number.isFinite));
    return Math.min(middle(known, 1), HEADROOM * middle(known, 0.95) || Infinity) || 0;
  });
  const top = Math.max(...tops, level?.value ?? 0) * 1.05 || 1;
  panel.series.forEach((series, place) => {
    const color = colour(series.tone || `series${rows && !plot.timed ? 0 : place % 5}`);
    const dash = series.dashed ? "dash" : DASHES[series.tone ? 0 : place % 5];
    let own;
    if (series.style === "spans") {
      const spans = joined(series, view, step);
      // Scenes follow each other, so only every second one is shaded.
      const isScene = series.tone === "scene", fillcolor = color + (isScene ? "30" : "18");
      const shaded = spans.filter((_, at) => series.names && (!isScene || at % 2));
      const path = shaded.map(({ from, to }) => `M${from},0H${to}V1H${from}Z`).join("");
      const shade = { type: "path", path, yref: "paper", layer: "below", line: { width: 0 } };
      if (path) shapes.push({ ...shade, fillcolor });
      own = [spanTrace(series, spans, color)];
    } else if (plot.timed) own = timedTraces(series, lines[place], top, color, dash);
    else own = plainTraces(series, panel, plot, color, dash);
    const name = text(series.label, 40);
    traces.push(...own.map((each) => ({ name, showlegend: Boolean(name), ...each })));
  });
  if (level) {
    const line = { color: colour("muted"), dash: "dash", width: 1 };
    const y = [level.value, level.value], name = `${text(level.label)} ${number(level.value)}`;
    traces.push({ x: view, y, name, line, mode: "lines", hoverinfo: "skip" });
  }
  if (rows) {
    const ticktext = rows.map((name) => text(name, Math.round(width / 19)));
    const tickvals = [...rows.keys()], range = [rows.length - 0.5, -0.5];
    Object.assign(axis, { tickvals, ticktext, range, showgrid: false, automargin: true });
  } else if (plot.timed) Object.assign(axis, { range: [0, 1.08 * top], nticks: 4 });
  else {
    const type = panel.log ? "log" : "linear", title = { text: text(panel.title) };
    Object.assign(axis, { type, title, nticks: panel.log ? 4 : 7, automargin: true });
  }
  return { traces, shapes, axis };
}

/** What Plotly draws: the panels from the top down, each with its legend above it. */
function described(plot, view, width) {
  const font = { color: colour("ink"), family: "system-ui, sans-serif", size: 12 };
  const grid = {
    gridcolor: colour("rule"), zeroline: false, ticklabelstandoff: 4,
    exponentformat: "SI", minexponent: 4, minorloglabels: "complete",
  };
  const legendPx = width < PHONE_PX ? 48 : 30;
  const gaps = plot.panels.map(({ series, level }) =>
    level || plot.uprights || series.some(({ label }) => label) ? legendPx : 4);
  const heights = plot.panels.map(({ rows, level }) => {
    if (rows) return ROW_PX * rows.length;
    return plot.timed ? TIMED_PX * (level ? 1.5 : 1) : PANEL_PX / Math.sqrt(plot.panels.length);
  });
  const inner = [...heights, ...gaps].reduce((sum, each) => sum + each);
  const last = plot.panels.length, data = [];
  const layout = {
    width, height: inner + AXIS_PX, margin: { l: 52, r: 16, t: 0, b: AXIS_PX }, font,
    paper_bgcolor: colour("card"), plot_bgcolor: colour("card"), barmode: "overlay",
    dragmode: isTouched ? false : "zoom", showlegend: true, shapes: [], annotations: [],
    hovermode: plot.timed ? "x unified" : "closest", hoversubplots: "axis",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("muted"), font, align: "left" },
    uniformtext: { mode: "hide", minsize: 11 }, legend: { uirevision: 1 },
    xaxis: {
      ...grid, anchor: last > 1 ? `y${last}` : "y", type: plot.log ? "log" : "linear",
      title: { text: text(plot.axis) + (plot.log ? " (log scale)" : "") }, automargin: true,
      nticks: plot.log ? 4 : Math.round(width / 75),
      hoverformat: ".3~f", range: plot.timed ? [...view] : plot.ends,
      spikethickness: 1, spikecolor: colour("muted"),
    },
  };
  if (plot.x_names) {
    // Counted from the last, which is the one that matters most.
    const count = plot.x_names.length, every = Math.ceil((50 * count) / width);
    const tickvals = [...plot.x_names.keys()].filter((at) => (count - 1 - at) % every === 0);
    const ticktext = tickvals.map((at) => text(plot.x_names[at], 14));
    Object.assign(layout.xaxis, { tickvals, ticktext });
  }
  let above = 0;
  plot.panels.forEach((panel, place) => {
    const { traces, shapes, axis } = panelOf(panel, plot, view, width);
    const id = place ? place + 1 : "", legend = `legend${place + 2}`;
    const top = 1 - (above += gaps[place]) / inner, bottom = 1 - (above += heights[place]) / inner;
    layout[`yaxis${id}`] = { ...grid, ...axis, domain: [Math.max(bottom, 0), top] };
    layout[legend] = { orientation: "h", x: 0, y: top, yanchor: "bottom", bgcolor: "#0000" };
    data.push(...traces.map((each) => ({ hoverinfo: "text", ...each, legend, yaxis: `y${id}` })));
    layout.shapes.push(...shapes);
  });
  for (const { value, label } of plot.uprights ?? []) {
    const line = { color: colour("muted"), dash: "dash", width: 1.2 }, y1 = 1 - gaps[0] / inner;
    const named = { name: text(label), showlegend: Boolean(label), legend: "legend2" };
    const ends = { x0: value, x1: value, yref: "paper", y0: 0, y1 };
    layout.shapes.push({ type: "line", line, ...ends, ...named });
  }
  return { data, layout, config: { displayModeBar: false, showTips: false } };
}

/** Gives a figure its chart and its controls. */
async function start(figure) {
  const plot = plotOf(figure), every = plot.panels.flatMap((panel) => panel.series);
  const whole = [
    Math.min(...every.map(({ x, low }) => (low ?? x)[0])),
    Math.max(...every.map(({ x }) => x.reduce((most, each) => (each > most ? each : most), 0))),
  ];
  if (whole[0] === whole[1]) whole.splice(0, 2, whole[0] - 0.5, whole[1] + 0.5);
  let view = whole;
  const chart = element("div", { tabIndex: 0, role: "img", ariaLabel: plot.title });
  const draw = () => Plotly.react(chart, described(plot, view, figure.clientWidth || PHONE_PX));

  function show(centre, length) {
    const half = Math.min(Math.max(length, 1e-3), whole[1] - whole[0]) / 2;
    centre = Math.min(Math.max(centre, whole[0] + half), whole[1] - half);
    view = [centre - half, centre + half];
    return draw();
  }
  const move = (shift, factor) => () => {
    const length = view[1] - view[0];
    return show(view[0] + (0.5 + shift) * length, factor * length);
  };
  const save = () => Plotly.downloadImage(chart, { format: "png", scale: 2, filename: plot.title });
  const controls = [
    ["ArrowLeft", "\u2190", "Earlier", move(-0.25, 1)],
    ["ArrowRight", "\u2192", "Later", move(0.25, 1)],
    ["+", "+", "Zoom in", move(0, 0.5)],
    ["-", "\u2212", "Zoom out", move(0, 2)],
    ["0", "Reset", "Reset", move(0, Infinity)],
    ["s", "Save image", "Save image", save],
  ].slice(plot.timed ? 0 : -2);
  const how = "Drag to zoom, and point for the values.";
  const bar = element("nav", { textContent: plot.timed && !isTouched ? how : "" });
  for (const [key, textContent, ariaLabel, onclick] of controls) {
    const title = `${ariaLabel} (${key})`;
    bar.append(element("button", { textContent, ariaLabel, onclick, title }));
  }
  chart.onkeydown = async (event) => {
    const action = controls.find(([key]) => key === event.key)?.at(-1);
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    await action();
    const subplot = `x${chart.layout.xaxis.anchor}`;
    if (plot.timed) Plotly.Fx.hover(chart, { xval: (view[0] + view[1]) / 2 }, subplot);
  };
  figure.hidden = false;
  figure.prepend(bar, chart);
  await draw();
  chart.on("plotly_relayout", (change) => {
    const [from, to] = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (plot.timed) to > from ? show((from + to) / 2, to - from) : move(0, Infinity)();
  });
  dark.addEventListener("change", draw);
  const resized = () => figure.clientWidth && figure.clientWidth !== chart.layout.width && draw();
  new ResizeObserver(resized).observe(figure);
  return (from, to) => {
    chart.focus({ preventScroll: true });
    if (to > from) show((from + to) / 2, 1.2 * (to - from));
  };
}

// One chart at a time, so that the page answers meanwhile. A dialog's is drawn when it opens.
(async () => {
  const started = (figure) => (figure.started ??= start(figure));
  for (const figure of document.querySelectorAll("figure")) {
    figure.zoom = async (range) => (await started(figure))(...range);
  }
  for (const figure of document.querySelectorAll("main > section > figure")) {
    await started(figure);
    await new Promise((resume) => setTimeout(resume));
  }
})();
