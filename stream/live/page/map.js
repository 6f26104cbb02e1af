// The track, as the cars have traced it, and the cars on it.

import { blankCanvas, byId } from "./format.js";

const MARGIN = 26;
const TRACK_COLOURS = [
  [/red_flag/, "#8f2a2e"],
  [/safety_car|vsc/, "#8a7520"],
  [/./, "#434b5e"],
];
const OFF_THE_MAP = /out|dnf|dns|eliminated/;

const backdrop = document.createElement("canvas");
let drawn = {};
let angle = 0;
let project;
let finishLine = {};

export function drawMap({ session, tower, track, trails }, chosen, time) {
  const { clientWidth, clientHeight } = byId("map");
  const wanted = { tower, track, trails, chosen, time, clientWidth, clientHeight, status: session.track_status };
  const differs = (...names) => names.some((name) => wanted[name] !== drawn[name]);
  if (!differs(...Object.keys(wanted)) || !clientWidth || !clientHeight) return;
  const { context, width, height } = blankCanvas(byId("map"));
  if (differs("track", "clientWidth", "clientHeight", "status") || !track.length) {
    const places = Object.values(trails).map((trail) => trail.at(-1).slice(1));
    project = fit(track.length ? track : places, width, height);
    drawTrack(track, session.track_status, width, height);
  }
  drawn = wanted;
  context.drawImage(backdrop, 0, 0, width, height);
  drawFinishLine(context, session, tower, trails);
  const cars = tower
    .filter((line) => trails[line.driver_number] && !OFF_THE_MAP.test(line.status))
    .map((line) => ({ line, isChosen: line.driver_number === chosen }))
    .sort((a, b) => b.isChosen - a.isChosen);
  for (const car of cars) car.at = project(placeAt(trails[car.line.driver_number], time));
  for (const car of [...cars].reverse()) drawDot(context, car);
  drawLabels(context, cars, width);
}

/** Turns the track to fill the canvas, but only for a clear gain, so that it does not wobble. */
function fit(points, width, height) {
  const fitAt = (radians) => {
    const [cos, sin] = [Math.cos(radians), Math.sin(radians)];
    const turn = ([x, y]) => [x * cos - y * sin, -(x * sin + y * cos)];
    let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const point of points) {
      const [x, y] = turn(point);
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = Math.max(bottom, y);
    }
    const room = (pixels, extent) => (pixels - 2 * MARGIN) / Math.max(extent, 2000);
    const scale = Math.min(room(width, right - left), room(height, bottom - top));
    const place = (point) => {
      const [x, y] = turn(point);
      return [width / 2 + (x - (left + right) / 2) * scale, height / 2 + (y - (top + bottom) / 2) * scale];
    };
    return { radians, scale, place };
  };
  const tried = Array.from({ length: 12 }, (_, step) => fitAt((step * Math.PI) / 12));
  const [best, kept] = [tried.reduce((a, b) => (b.scale > a.scale ? b : a)), fitAt(angle)];
  const chosen = best.scale > kept.scale * 1.1 ? best : kept;
  angle = chosen.radians;
  return chosen.place;
}

function drawTrack(track, status, width, height) {
  backdrop.width = Math.ceil(width * devicePixelRatio);
  backdrop.height = Math.ceil(height * devicePixelRatio);
  const context = backdrop.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.fillStyle = TRACK_COLOURS.find(([pattern]) => pattern.test(status))[1];
  for (const point of track) {
    context.beginPath();
    context.arc(...project(point), width < 500 ? 3 : 4.5, 0, 2 * Math.PI);
    context.fill();
  }
}

/** No feed says where it is, so it is where a car was when its lap began. */
function drawFinishLine(context, session, tower, trails) {
  if (finishLine.key !== session.key) {
    const crossing = tower.find(({ driver_number, crossed_line_s: time, status }) => {
      const trail = trails[driver_number];
      return status === "running" && trail && trail[0][0] < time && time + 0.5 < trail.at(-1)[0];
    });
    if (!crossing) return;
    const after = (seconds) => placeAt(trails[crossing.driver_number], crossing.crossed_line_s + seconds);
    finishLine = { key: session.key, at: after(0), towards: after(0.5) };
  }
  const [[x, y], [u, v]] = [finishLine.at, finishLine.towards].map(project);
  context.save();
  context.translate(x, y);
  context.rotate(Math.atan2(v - y, u - x));
  context.fillStyle = "#f0f2f6";
  for (let row = -3; row < 3; row++) context.fillRect(row % 2 ? -4 : 0, row * 4, 4, 4);
  context.restore();
}

/** On a curve through the samples (a cubic Hermite spline), since a straight line cuts corners. */
function placeAt(trail, time) {
  const next = trail.findIndex(([sampled]) => sampled > time);
  if (next <= 0) return trail.at(next).slice(1);
  const [from, to] = [trail[next - 1], trail[next]];
  const [before, after] = [trail[next - 2] ?? from, trail[next + 1] ?? to];
  const step = to[0] - from[0];
  const t = (time - from[0]) / step;
  return [1, 2].map((axis) => {
    const slope = (a, b) => (step * (b[axis] - a[axis])) / (b[0] - a[0]);
    return from[axis] + (to[axis] - from[axis]) * t * t * (3 - 2 * t)
      + slope(before, to) * t * (1 - t) ** 2 - slope(from, after) * t * t * (1 - t);
  });
}

function drawDot(context, { line, at, isChosen }) {
  context.beginPath();
  context.arc(...at, isChosen ? 8 : 6, 0, 2 * Math.PI);
  context.fillStyle = line.colour ?? "#939cae";
  context.strokeStyle = isChosen ? "#fff" : "#0b0d12";
  context.lineWidth = isChosen ? 2.5 : 1.5;
  context.fill();
  context.stroke();
}

/** In a train of cars, the one in front keeps its name. */
function drawLabels(context, cars, width) {
  Object.assign(context, { font: "700 11px system-ui, sans-serif", lineWidth: 3, lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#14171f", fillStyle: "#f0f2f6", textAlign: "center" });
  const taken = [];
  for (const { line, at } of cars) {
    const [x, y] = [at[0] + (at[0] > width - 45 ? -18 : 18), at[1] - 10];
    if (taken.some(([u, v]) => Math.abs(u - x) < 28 && Math.abs(v - y) < 11)) continue;
    taken.push([x, y]);
    context.strokeText(line.acronym.slice(0, 4), x, y);
    context.fillText(line.acronym.slice(0, 4), x, y);
  }
}
