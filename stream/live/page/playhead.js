// Samples come in bursts, at whatever speed the session is played. The playhead runs a little
// behind the newest of them at a steady rate, so that there is always a next sample to move to.

const BURSTS_REMEMBERED = 8;
const FARTHEST_BEHIND_S = 26; // the server keeps 30
const wallS = () => performance.now() / 1000;

export class Playhead {
  #bursts = [];
  #time = 0;
  #advancedAt = wallS();

  follow(newest) {
    const last = this.#bursts.at(-1);
    if (newest === last?.newest) return;
    if (last && !(newest > last.newest && newest < last.newest + 600)) this.#bursts = [];
    if (!this.#bursts.length) this.#time = newest;
    this.#bursts = [...this.#bursts.slice(1 - BURSTS_REMEMBERED), { newest, at: wallS() }];
  }

  /** The moment of the session to draw now. */
  advance() {
    const now = wallS();
    const elapsed = now - this.#advancedAt;
    this.#advancedAt = now;
    if (this.#bursts.length < 2) return this.#time;
    const [first, last] = [this.#bursts[0], this.#bursts.at(-1)];
    const rate = (last.newest - first.newest) / Math.max(last.at - first.at, 0.1);
    const burstS = (last.at - first.at) / (this.#bursts.length - 1);
    const wanted = last.newest + rate * (now - last.at - 1.5 * burstS) - 0.5;
    const catchUp = (wanted - this.#time) / Math.max(2 * burstS, 1);
    const time = this.#time + elapsed * Math.max(rate + catchUp, 0);
    this.#time = Math.min(Math.max(time, last.newest - FARTHEST_BEHIND_S), last.newest);
    return this.#time;
  }
}
