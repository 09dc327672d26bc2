// What the plots are drawn with. A pose is [x, y, heading in degrees], in metres.

const CONFIG = { responsive: true, displayModeBar: false, showTips: false };
const FONT = { family: "system-ui, sans-serif", size: 12 };
const AXIS = { zeroline: false, showline: true, ticks: "outside", linecolor: "#b8c0cc", tickcolor: "#b8c0cc", automargin: true };
const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "constant", itemdoubleclick: false };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name.replaceAll(" ", "_")}`).trim();

// Plotly reads tags in labels, so users' text is escaped first.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function markTrace(name, poses, marker, more = {}) {
  const [x, y] = [0, 1].map((axis) => poses.map((pose) => pose[axis]));
  return { name, legendgroup: name, mode: "markers", hoverinfo: "skip", x, y, marker, ...more };
}

// A pointer ahead of each pose. Plotly moves a marker backwards, hence the half turn.
function pointerTrace(name, poses, color, style = {}) {
  const angle = poses.map((pose) => -90 - pose[2]);
  return markTrace(name, poses, { symbol: "triangle-down", size: 9, standoff: 7, color, angle, ...style }, { showlegend: false });
}

function poseTraces(name, poses, color, more = {}, size = 10) {
  return [pointerTrace(name, poses, color), markTrace(name, poses, { size, color, line: { width: 1, color: "white" } }, more)];
}

function ringTrace(pose) {
  const ring = { symbol: "circle-open", size: 32, color: colour("ink"), line: { width: 1.5 } };
  return markTrace("chosen", pose ? [pose] : [], ring, { showlegend: false });
}
