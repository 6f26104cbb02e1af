import { byId, lapTime, showCompound, write } from "./format.js";

const ORDERS = {
  grid: "Starting order",
  road: "Order on the road",
  best_lap: "Order by best lap",
  classification: "Classification",
};
const BADGES = { pit: "PIT", out: "OUT", dnf: "DNF", dns: "DNS", dsq: "DSQ" };
const elements = new Map();

export function showTower({ session, tower }, chosen, pick) {
  document.querySelector("main").dataset.kind = session.kind;
  write(byId("order"), ORDERS[session.order] + note(session));
  write(byId("count"), session.kind === "race" ? "Stops" : "Laps");
  byId("tower").style.setProperty("--lines", tower.length);
  for (const [driver, element] of elements) {
    if (!tower.some((line) => line.driver_number === driver)) {
      element.remove();
      elements.delete(driver);
    }
  }
  const bests = tower.filter((line) => line.best_lap_s && line.phase === session.phase);
  const fastest = Math.min(...bests.map((line) => line.best_lap_s));
  tower.forEach((line, place) => {
    const element = elements.get(line.driver_number) ?? addLine(line.driver_number, pick);
    const isBelowCut = place >= (session.cut_off ?? Infinity) && line.status !== "eliminated";
    element.style.setProperty("--place", place);
    element.style.setProperty("--team", line.colour);
    element.dataset.status = line.status;
    element.setAttribute("aria-pressed", line.driver_number === chosen);
    element.classList.toggle("is-out", /out|dn|dsq|eliminated/.test(line.status));
    element.classList.toggle("is-below-cut", isBelowCut);
    element.classList.toggle("is-first-below-cut", place === session.cut_off);
    fill((name) => element.querySelector(`.${name}`), line, session, fastest);
  });
}

function note(session) {
  if (session.cut_off) return ` · top ${session.cut_off} go through`;
  return session.order === "road" && session.track_status === "chequered" ? " · before penalties" : "";
}

function addLine(driver, pick) {
  const element = byId("line").content.firstElementChild.cloneNode(true);
  element.dataset.driver = driver;
  element.onclick = () => pick(driver);
  elements.set(driver, element);
  return byId("tower").appendChild(element);
}

function fill(cell, line, session, fastest) {
  const isRace = session.kind === "race";
  // Gaps in a running race are no truer than a tenth.
  const digits = isRace && session.order !== "classification" ? 1 : 3;
  const gained = (isRace && line.position && line.grid_position) ? line.grid_position - line.position : 0;
  write(cell("position"), line.position ?? "–");
  write(cell("acronym"), line.acronym);
  write(cell("name"), line.name);
  write(cell("badge"), line.status === "eliminated" ? `Q${line.phase}` : BADGES[line.status]);
  write(cell("moved"), gained ? `${gained > 0 ? "▲" : "▼"}${Math.abs(gained)}` : "");
  cell("moved").classList.toggle("is-up", gained > 0);
  cell("moved").classList.toggle("is-down", gained < 0);
  write(cell("gap"), gapToLeader(line, session, digits));
  write(cell("interval"), gap(line.interval_s, digits));
  write(cell("last"), lapTime(line.last_lap_s));
  write(cell("best"), lapTime(line.best_lap_s));
  cell("last").classList.toggle("is-personal-best", line.last_lap_s === line.best_lap_s);
  cell("last").classList.toggle("is-fastest", line.last_lap_s === fastest);
  cell("best").classList.toggle("is-fastest", line.best_lap_s === fastest);
  if (line.tyre) showCompound(cell("compound"), line.tyre.compound);
  else write(cell("compound"), "");
  write(cell("age"), line.tyre?.age_laps);
  write(cell("count"), isRace ? line.stops : line.laps);
}

function gapToLeader(line, session, digits) {
  if (line.position === 1 && session.kind === "race" && session.order !== "grid") {
    return session.order === "classification" ? "Winner" : "Leader";
  }
  if (line.laps_behind) return `+${line.laps_behind} lap${line.laps_behind > 1 ? "s" : ""}`;
  return gap(line.gap_s, digits);
}

function gap(seconds, digits) {
  if (seconds == null) return "";
  return `+${seconds < 60 ? seconds.toFixed(digits) : lapTime(seconds).slice(0, digits - 3 || undefined)}`;
}
