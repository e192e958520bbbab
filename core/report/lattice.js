// Pictures of a map: one hexagon or square for each unit.

// Places the units on a plane, at spacing 1. A long line wraps, and a third and fourth axis become
// slices side by side.
function layOut(som, units) {
  const [width, height = 1, depth = 1, planes = 1] = som.map;
  const hexagonal = som.lattice === "LATTICE_KIND_HEX";
  const wrap = som.map.length === 1 ? Math.max(16, Math.ceil(Math.sqrt(2.5 * width))) : width;
  const across = som.map.length === 3 ? Math.ceil(Math.sqrt((1.6 * depth * height) / width)) : depth;
  const places = range(units.c1.length).map((unit) => {
    if (som.map.length === 1) return [unit % wrap, 1.4 * Math.floor(unit / wrap)];
    const slice = (units.c3?.[unit] ?? 0) + depth * (units.c4?.[unit] ?? 0);
    return [units.c1[unit] + (slice % across) * (width + 0.7), units.c2[unit] + Math.floor(slice / across) * (height + 0.7)];
  });
  const radius = hexagonal ? 1 / Math.sqrt(3) : 0.5;
  const outline = hexagonal
    ? `m0 ${-radius}l.5 .2887v.5774l-.5 .2887l-.5-.2887v-.5774z`
    : "m-.5-.5h1v1h-1z";
  const size = [0, 1].map((axis) => extent(places.map((place) => place[axis]))[1] + (axis ? 2 * radius : 1));
  const note = som.map.length === 1 && width > wrap ? "The line of units wraps like text."
    : depth * planes > 1 ? "Each block is one slice along the further axes, in reading order." : "";
  return { places, outline, radius, size, note, shapes: places.map(([x, y]) => `M${x.toFixed(2)} ${y.toFixed(3)}${outline}`) };
}

// Units of one colour share a path, which keeps large maps quick.
function drawMap(layout, values, scale, describe, width = 540) {
  const zoom = Math.min(width / layout.size[0], (0.9 * width) / layout.size[1]);
  const [left, top] = [(width - zoom * (layout.size[0] - 1)) / 2, zoom * layout.radius];
  const paths = new Map();
  values.forEach((value, unit) => {
    const color = scale.color(value);
    paths.set(color, (paths.get(color) ?? "") + layout.shapes[unit]);
  });
  const cells = [...paths].map(([color, d]) =>
    svg("path", { d, fill: color, stroke: zoom > 14 ? "#fff" : color, "stroke-width": 0.7 / zoom }));
  const cursor = svg("path", { fill: "none", stroke: INK, "stroke-width": 2 / zoom });
  const group = svg("g", { transform: `translate(${left} ${top}) scale(${zoom})` }, cells, cursor);
  const picture = canvas(width, zoom * layout.size[1], [group], scale);
  picture.addEventListener("pointerleave", () => cursor.removeAttribute("d"));
  return onHover(picture, (point) => {
    const [x, y] = [(point.x - left) / zoom, (point.y - top) / zoom];
    let [nearest, least] = [-1, 0.72];
    layout.places.forEach((place, unit) => {
      const distance = Math.hypot(place[0] - x, place[1] - y);
      if (distance < least) [nearest, least] = [unit, distance];
    });
    cursor.setAttribute("d", layout.shapes[nearest] ?? "");
    return nearest >= 0 && describe(nearest);
  });
}
