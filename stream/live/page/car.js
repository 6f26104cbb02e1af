// The chosen car: who drives it, its tyres so far, and its telemetry.

import { blankCanvas, byId, make, showCompound, write } from "./format.js";

const SHOWN_S = 20;
const TOP_SPEED_KPH = 360;
const PEDAL_BAND = 14;
let drawn = {};

export function showCar({ tower }, chosen) {
  const line = tower.find((one) => one.driver_number === chosen);
  if (!line) return;
  byId("car").style.setProperty("--team", line.colour);
  write(byId("car-name"), `${line.driver_number} ${line.name ?? ""}`);
  write(byId("car-team"), line.team);
  byId("sets").replaceChildren(...line.compounds.map((one) => showCompound(make("i", "", "compound"), one)));
  byId("gauges").hidden = !line.telemetry;
  byId("no-telemetry").hidden = Boolean(line.telemetry);
}

export function drawCar({ trace }, time) {
  const size = byId("trace").clientWidth;
  if (trace === drawn.trace && time === drawn.time && size === drawn.size) return;
  drawn = { trace, time, size };
  const past = trace.filter((sample, index) => sample.time_s <= time || index === 0);
  const now = past.at(-1) ?? {};
  write(byId("speed"), now.speed_kph ?? "–");
  write(byId("gear"), now.gear === 0 ? "N" : now.gear ?? "–");
  byId("throttle").value = now.throttle ?? 0;
  byId("brake").value = now.brake ?? 0;
  byId("drs").hidden = now.is_drs_open == null;
  byId("drs").classList.toggle("is-open", now.is_drs_open === true);
  drawTrace(past, now.time_s);
}

function drawTrace(samples, end) {
  const { context, width, height } = blankCanvas(byId("trace"));
  const across = (sample) => width * (1 - (end - sample.time_s) / SHOWN_S);
  context.beginPath();
  samples.forEach((sample, index) => {
    const left = across(samples[index - 1] ?? sample);
    const level = ((sample.brake || sample.throttle || 0) / 100) * PEDAL_BAND;
    context.fillStyle = sample.brake ? "#ff4a4a" : "#2fd273";
    context.fillRect(left, height - level, across(sample) - left + 0.5, level);
    if (sample.speed_kph == null) return;
    context.lineTo(across(sample), (height - PEDAL_BAND - 3) * (1 - sample.speed_kph / TOP_SPEED_KPH));
  });
  Object.assign(context, { strokeStyle: "#f0f2f6", lineWidth: 2, lineJoin: "round" });
  context.stroke();
}
