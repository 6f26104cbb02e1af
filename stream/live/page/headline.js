// The header, race control's messages, and how fresh everything is.

import { byId, make, span, trackTime, write } from "./format.js";

const STATUSES = {
  not_started: "Not started",
  all_clear: "Track clear",
  yellow: "Yellow flag",
  vsc: "Virtual safety car",
  vsc_ending: "VSC ending",
  safety_car: "Safety car",
  safety_car_ending: "Safety car in this lap",
  red_flag: "Red flag",
  chequered: "Chequered flag",
};
const TONES = [
  [/red_flag/, "red"],
  [/YELLOW|safety_car|vsc/, "yellow"],
  [/GREEN|CLEAR|started/, "green"],
  [/BLUE/, "blue"],
  [/WHITE|finished/, "white"],
];
const FEED_NAMES = { car_data: "telemetry", race_control: "race control" };
const STALE_AFTER_S = 20;
// With no feed that ticks, only a lap without a word is suspect.
const STALE_WITHOUT_TELEMETRY_AFTER_S = 150;

export function showHeadline({ session, weather }) {
  const meeting = session.meeting ?? `Session ${session.key}`;
  document.title = `${meeting} · f1stream live`;
  write(byId("meeting"), meeting);
  const parts = [session.name, session.circuit, session.year, session.run_id && "Replay"];
  write(byId("session"), parts.filter(Boolean).join(" · "));
  write(byId("clock"), session.clock_s && `Track time ${trackTime(session.clock_s, session)}`);
  write(byId("weather"), weather && describeWeather(weather));
  const phase = session.phase && `${/sprint/i.test(session.name) ? "SQ" : "Q"}${session.phase}`;
  write(byId("progress"), session.lap ? `LAP ${session.lap}` : phase);
  byId("status").dataset.status = session.track_status;
  write(byId("status"), STATUSES[session.track_status]);
}

function describeWeather({ air_temperature_c: air, track_temperature_c: track, is_raining }) {
  const degrees = (name, value) => value != null && `${name} ${Math.round(value)}°C`;
  return [is_raining && "Rain", degrees("Air", air), degrees("Track", track)].filter(Boolean).join(" · ");
}

let listed = "";

export function showMessages({ messages, session }) {
  // Rebuilding the list would lose a selection, so it waits for a real change.
  const wanted = JSON.stringify([messages, session.utc_offset_s]);
  if (wanted === listed) return;
  listed = wanted;
  byId("messages").replaceChildren(...messages.map(({ time_s, flag, signal, message }) => {
    const item = make("li", "");
    item.dataset.tone = TONES.find(([pattern]) => pattern.test(`${flag} ${signal}`))?.[1] ?? "";
    item.append(make("time", trackTime(time_s, session)), make("span", message));
    return item;
  }));
}

export function showFreshness({ session, feeds, now_s }, silentS, isCut) {
  const isOver = session?.order === "classification";
  const waitedS = session && !isOver ? Math.max(now_s + silentS - session.fetched_s, 0) : 0;
  const hasTelemetry = feeds.some((feed) => feed.late_after_s <= 30 && feed.late_after_s);
  const isStale = waitedS > (hasTelemetry ? STALE_AFTER_S : STALE_WITHOUT_TELEMETRY_AFTER_S);
  byId("stale").hidden = !(isCut || isStale);
  write(byId("stale"), isCut ? "Connection lost. Reconnecting…" : `Stale: no new data for ${span(waitedS)}.`);
  byId("feeds").replaceChildren(...(isOver ? [] : feeds).map(({ entity, lag_s, late_after_s }) => {
    const item = make("li", `${FEED_NAMES[entity] ?? entity} ${span(lag_s + waitedS)}`);
    item.title = "The age of this feed's newest row";
    item.classList.toggle("is-clocked", late_after_s != null);
    item.classList.toggle("is-late", lag_s + waitedS > (late_after_s ?? Infinity));
    return item;
  }));
}
