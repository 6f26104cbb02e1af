// Small helpers. Text from the data only ever reaches the page through `textContent`.

export const byId = (id) => document.getElementById(id);

export function write(element, text) {
  const wanted = String(text ?? "");
  if (element.textContent !== wanted) element.textContent = wanted;
}

export function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function lapTime(seconds) {
  if (seconds == null) return "";
  const millis = Math.round(seconds * 1000);
  return `${Math.floor(millis / 60000)}:${((millis % 60000) / 1000).toFixed(3).padStart(6, "0")}`;
}

export function span(seconds) {
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function trackTime(seconds, session) {
  return new Date((seconds + session.utc_offset_s) * 1000).toISOString().slice(-13, -5);
}

export function showCompound(element, compound) {
  element.title = compound ?? "UNKNOWN";
  write(element, /^(SOFT|MEDIUM|HARD|INTERMEDIATE|WET)$/.test(compound) ? compound[0] : "?");
  return element;
}

/** A cleared context that draws in CSS pixels, sharp on any screen. */
export function blankCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [wide, high] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}
