// Line charts, scatter plots, bars and shaded tables.

function ticks([low, high], whole) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find((factor) => factor * power >= rough) * power, whole ? 1 : 0);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((i) => (first + i) * step);
}

// A frame around these values. `marks` draws in it, given the functions that place x and y.
function plot({ xs, ys, xName, yName, whole, scale, width = 540, height = 330 }, marks) {
  const [left, bottom] = [60, height - 40];
  const [across, up] = [xs, ys].map(extent).map(([low, high]) => {
    const margin = 0.04 * (high - low) || Math.abs(high) / 2 || 0.5;
    return [low - margin, high + margin];
  });
  const x = (value) => left + ((value - across[0]) / (across[1] - across[0])) * (width - left - 8);
  const y = (value) => bottom - ((value - up[0]) / (up[1] - up[0])) * (bottom - 6);
  return canvas(width, height, [
    ticks(across, whole).map((at) => [rect(x(at), 6, 1, bottom - 6, RULE), text(x(at), bottom + 16, format(at), "middle")]).flat(),
    ticks(up).map((at) => [rect(left, y(at), width - left - 8, 1, RULE), text(left - 6, y(at) + 4, format(at), "end")]).flat(),
    text((left + width) / 2, height - 4, xName, "middle"),
    text(-bottom / 2, 11, yName, "middle", { transform: "rotate(-90)" }),
    marks(x, y),
  ], scale);
}

// Each line is a list of [x, y].
function lineChart(lines, options) {
  const [xs, ys] = [0, 1].map((axis) => lines.flat().map((point) => point[axis]));
  return plot({ xs, ys, whole: true, ...options }, (x, y) => lines.map((line, i) => {
    const color = options.scale?.color(i) ?? BLUE;
    const points = line.map(([a, b]) => [x(a), y(b)]).filter((point) => Number.isFinite(point[1]));
    const dots = points.length > 40 ? [] : points.map(([cx, cy]) => svg("circle", { cx, cy, r: 3.5, fill: color }));
    return svg("g", {}, svg("polyline", { points: points.join(" "), fill: "none", stroke: color, "stroke-width": 2 }), dots);
  }));
}

// With one coordinate, the points are spread by their order.
function scatter({ c1, c2, label }, classes) {
  const ys = c2 ?? c1.map((_, i) => i + 1);
  const scale = label && categorical(classes);
  const options = { xs: c1, ys, xName: "c1", yName: c2 ? "c2" : "row shown", scale, height: 420 };
  return plot(options, (x, y) => range(c1.length).filter((i) => Number.isFinite(c1[i])).map((i) =>
    svg("circle", { cx: x(c1[i]).toFixed(1), cy: y(ys[i]).toFixed(1), r: c1.length > 800 ? 2 : 3.5,
      fill: scale?.color(label[i]) ?? BLUE, "fill-opacity": 0.75 })));
}

// Each bar has a name, a value and a class, which the scale colours.
function barChart(bars, scale) {
  const left = 14 + 7 * Math.max(...bars.map((bar) => short(bar.name, 26).length));
  const most = Math.max(...bars.map((bar) => bar.value)) || 1;
  return canvas(540, 19 * bars.length, bars.map(({ name, value, group }, i) => {
    const size = (value / most) * (470 - left);
    return [text(left - 8, 19 * i + 13, short(name, 26), "end", { fill: INK }),
      rect(left, 19 * i + 2, size, 14, scale?.color(group) ?? BLUE),
      text(left + size + 6, 19 * i + 13, format(+value.toPrecision(3)))];
  }), scale);
}

// `cell(row, column)` gives a shade from 0 to 1, a tip and perhaps a text.
function heatTable(rows, columns, cell, scale, width) {
  const longest = (names) => Math.max(...names.map((name) => short(name, 18).length));
  const left = 12 + 7 * longest(rows);
  const w = Math.min(90, (width - left - 30) / columns.length);
  const slanted = 7 * longest(columns) > w;
  const top = slanted ? 14 + 5.5 * longest(columns) : 20;
  const h = Math.min(w, 44, 620 / rows.length);
  const parts = rows.flatMap((name, i) => [
    name !== rows[i - 1] && text(left - 6, top + h * i + Math.max(h / 2 + 4, 9), short(name, 18), "end", { fill: INK }),
    ...columns.map((_, j) => {
      const { shade, label } = cell(i, j);
      const [x, y] = [left + w * j, top + h * i];
      return [rect(x, y, w - 1, h > 8 ? h - 1 : h + 0.3, scale.color(shade)),
        label && w > 16 && text(x + w / 2, y + h / 2 + 3, label, "middle", { fill: shade > 0.5 ? "#fff" : INK, "font-size": Math.min(12, w / 2.4) })];
    }),
  ]);
  const heads = columns.map((name, j) => text(0, 0, short(name, 18), slanted ? "start" : "middle",
    { fill: INK, transform: `translate(${left + w * (j + 0.5)} ${top - 6}) rotate(${slanted ? -45 : 0})` }));
  return onHover(canvas(width, top + h * rows.length, [parts, heads], scale), ({ x, y }) => {
    const [i, j] = [Math.floor((y - top) / h), Math.floor((x - left) / w)];
    return i in rows && j in columns && cell(i, j).tip;
  });
}
