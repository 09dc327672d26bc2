// A plot from above. It keeps its own view, since Plotly's reset returns to the first thing that it ever drew.
// A box is [left, bottom, right, top], in metres.

const MARGIN = { l: 48, r: 8, t: 30, b: 50 };
const STRETCH_ASPECT = 40; // drawn to scale, a longer and thinner map would be only a line
const NARROW_PX = 520;
const NARROW_HEIGHT_PX = 400; // the legend takes several lines there
const REACH_PX = 10; // of a click
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const ZOOMS = { "+": 0.5, "=": 0.5, "-": 2 };

// With a small margin.
function boxAround(box, poses) {
  const around = poses.reduce(
    ([left, bottom, right, top], [x, y]) => [Math.min(left, x), Math.min(bottom, y), Math.max(right, x), Math.max(top, y)],
    box,
  );
  return around.map((edge, i) => edge + 0.02 * (edge - around[(i + 2) % 4]));
}

const holds = ([left, bottom, right, top], [x, y]) => left <= x && x <= right && bottom <= y && y <= top;
const middleOf = ([left, bottom, right, top]) => [(left + right) / 2, (bottom + top) / 2];

function boxAt([x, y], [left, bottom, right, top], scale) {
  const [across, along] = [(scale * (right - left)) / 2, (scale * (top - bottom)) / 2];
  return [x - across, y - along, x + across, y + along];
}

class Plan {
  #zoomed = null; // the box in view, unless that is the whole
  #content;

  // `onPick` takes the `customdata` of a marker that is clicked.
  constructor(container, { turned, opacity, heights, onPick }) {
    Object.assign(this, { plot: container.querySelector(".plot"), turned, opacity, heights, onPick });
    for (const button of container.querySelectorAll("button")) button.onclick = () => this.#press(button.dataset.key);
    this.#watchClicks();
    this.plot.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.#press(event.key)) event.preventDefault();
    };
  }

  // A zoomed view stays, and moves only to take in the `focus`. Another `box` is shown whole.
  async show(traces, { backdrop, box, focus }) {
    const isFirst = !this.#content;
    if (`${box}` !== `${this.#content?.box}`) this.#zoomed = null;
    if (this.#zoomed && focus && !holds(this.#zoomed, focus)) this.#zoomed = boxAt(focus, this.#zoomed, 1);
    this.#content = { traces, backdrop, box, focus };
    await this.#draw();
    if (!isFirst) return;
    this.plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "yaxis.range[0]" in change) this.#look(this.#inView());
    });
  }

  // Plotly's own clicks go by a hover that may be stale, and it takes a drag and a click for a double-click.
  #watchClicks() {
    let isDouble = false;
    this.plot.addEventListener("pointerdown", (down) => {
      isDouble = false;
      if (down.button || !down.target.closest(".nsewdrag")) return;
      addEventListener("pointerup", (up) => {
        if (up.pointerId !== down.pointerId || Math.hypot(up.x - down.x, up.y - down.y) > REACH_PX / 2) return;
        if (isDouble) this.#look(null);
        else this.#pickAt(up, down.pointerType === "touch" ? 2 * REACH_PX : REACH_PX);
      }, { once: true });
    }, { capture: true });
    this.plot.addEventListener("mousedown", ({ detail }) => (isDouble = detail > 1), { capture: true });
  }

  // The nearest marker, and of two as near, the one on top.
  #pickAt(pointer, reach) {
    const area = this.plot.querySelector(".nsewdrag").getBoundingClientRect();
    const [left, bottom, right, top] = this.#inView();
    let nearest;
    for (const { x, y, customdata = [], visible } of this.plot.data) {
      if (visible === "legendonly") continue;
      customdata.forEach((data, i) => {
        const across = area.left + (area.width * (x[i] - left)) / (right - left) - pointer.x;
        const down = area.top + (area.height * (top - y[i])) / (top - bottom) - pointer.y;
        const apart = Math.max(Math.hypot(across, down), REACH_PX / 4);
        if (apart <= reach) [nearest, reach] = [data, apart];
      });
    }
    if (nearest !== undefined) this.onPick(nearest);
  }

  #inView() {
    const [[left, right], [bottom, top]] = [this.plot.layout.xaxis.range, this.plot.layout.yaxis.range];
    return [left, bottom, right, top];
  }

  #look(box) {
    this.#zoomed = box;
    return this.#draw();
  }

  // Whether the key means something here. Arrows scroll the page until the plot is zoomed.
  #press(key) {
    const [view, { box, focus }] = [this.#inView(), this.#content];
    if (key === "0") this.#look(null);
    else if (key in ZOOMS) {
      const next = boxAt(focus && holds(view, focus) ? focus : middleOf(view), view, ZOOMS[key]);
      this.#look(next[2] - next[0] < box[2] - box[0] || next[3] - next[1] < box[3] - box[1] ? next : null);
    } else if (key in PANS && this.#zoomed) {
      this.#look(view.map((edge, i) => edge + (PANS[key][i % 2] * (view[2 + (i % 2)] - view[i % 2])) / 4));
    } else return false;
    return true;
  }

  async #draw() {
    const { traces, backdrop, box } = this.#content;
    const [width, depth, pixels] = [box[2] - box[0], box[3] - box[1], this.plot.clientWidth];
    const fitted = ((pixels - MARGIN.l - MARGIN.r) * depth) / width + MARGIN.t + MARGIN.b;
    const height = pixels < NARROW_PX ? NARROW_HEIGHT_PX : Math.min(Math.max(fitted, this.heights[0]), this.heights[1]);
    const [left, bottom, right, top] = this.#zoomed ?? box;
    const stretched = width > STRETCH_ASPECT * depth;
    const axis = (text, range) => ({ ...AXIS, title: { text, standoff: 4 }, range, showgrid: false, exponentformat: "none" });
    const image = ({ source, box: [x0, y0, x1, y1] }) => ({
      source, opacity: this.opacity, xref: "x", yref: "y", x: x0, y: y1, sizex: x1 - x0, sizey: y1 - y0,
      sizing: "stretch", layer: "below",
    });
    const fingerDrag = this.#zoomed ? "pan" : false; // a finger on the whole plot scrolls the page
    this.plot.style.height = `${height}px`;
    await Plotly.react(this.plot, traces, {
      height, font: FONT, margin: MARGIN, hovermode: "closest", hoverdistance: 6, showlegend: true, legend: LEGEND,
      dragmode: matchMedia("(pointer: coarse)").matches ? fingerDrag : "zoom",
      xaxis: axis(this.turned ? "m (the view is turned from the map's axes)" : "x, m", [left, right]),
      yaxis: {
        ...axis(`${this.turned ? "m" : "y, m"}${stretched ? ", stretched" : ""}`, [bottom, top]),
        scaleanchor: stretched ? false : "x",
      },
      images: backdrop ? [image(backdrop)] : [],
    }, { ...CONFIG, doubleClick: false, doubleClickDelay: 0 });
    this.plot.dataset.view = this.#zoomed ? "zoomed" : "whole";
  }
}
