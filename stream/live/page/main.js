// Keeps the state that the server pushes, and hands it to each part of the page.

import { drawCar, showCar } from "./car.js";
import { byId } from "./format.js";
import { showFreshness, showHeadline, showMessages } from "./headline.js";
import { drawMap } from "./map.js";
import { Playhead } from "./playhead.js";
import { showTower } from "./tower.js";

// The server speaks every two seconds, so a longer silence is a connection that has died unseen.
const SILENCE_MS = 8000;
const RETRY_MS = 2000;

const state = { session: null, tower: [], feeds: [], track: [], trails: {}, trace: [] };
const playhead = new Playhead();
let chosen = Number(/^#(\d{1,6})$/.exec(location.hash)?.[1] ?? NaN);
let events, retry;
let heardAt = performance.now();

function connect() {
  events?.close();
  events = new EventSource(`api/events?driver=${Number.isNaN(chosen) ? "" : chosen}`);
  events.onmessage = ({ data }) => {
    heardAt = performance.now();
    reconnectIn(SILENCE_MS);
    update(JSON.parse(data));
  };
  events.onerror = () => {
    events.close();
    reconnectIn(RETRY_MS);
  };
  reconnectIn(SILENCE_MS);
}

function reconnectIn(millis) {
  clearTimeout(retry);
  retry = setTimeout(connect, millis);
}

function choose(driver) {
  chosen = driver;
  state.trace = [];
  connect();
  update({ tower: state.tower });
}

function pick(driver) {
  history.replaceState(null, "", `#${driver}`);
  choose(driver);
}

function update(changed) {
  Object.assign(state, changed);
  document.querySelector("main").hidden = !state.session;
  if (!state.session) return;
  if (state.tower.length && !state.tower.some((line) => line.driver_number === chosen)) {
    choose(state.tower[0].driver_number);
  }
  showHeadline(state);
  if (changed.tower || changed.session) showTower(state, chosen, pick);
  if (changed.tower) showCar(state, chosen);
  if (changed.messages || changed.session) showMessages(state);
  byId("no-map").hidden = Object.keys(state.trails).length > 0;
  const samples = state.tower.map((line) => (line.location ?? line.telemetry)?.time_s ?? 0);
  playhead.follow(Math.max(0, ...samples));
  tick();
}

function tick() {
  const silentS = (performance.now() - heardAt) / 1000;
  const isCut = events.readyState === EventSource.CLOSED || silentS * 1000 > SILENCE_MS;
  showFreshness(state, silentS, isCut);
}

function animate() {
  requestAnimationFrame(animate);
  if (!state.session) return;
  const time = playhead.advance();
  drawMap(state, chosen, time);
  drawCar(state, time);
}

connect();
animate();
setInterval(tick, 1000);
