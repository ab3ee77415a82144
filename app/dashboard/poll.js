// Asks rouse again and again, one request at a time. A tab that nobody sees costs rouse nothing.

export class Poll {
  #ask;
  #onAnswer;
  #onError;
  #timer;
  #serial = 0;
  #running = false;

  constructor({ ask, onAnswer, onError = () => {}, intervalMs = 1000 }) {
    this.#ask = ask;
    this.#onAnswer = onAnswer;
    this.#onError = onError;
    this.intervalMs = intervalMs;
    document.addEventListener("visibilitychange", () => document.hidden || this.hurry());
  }

  // An answer that is on its way is dropped, here and in stop().
  start(delayMs = 0) {
    this.stop();
    this.#running = true;
    this.#timer = setTimeout(() => this.#round(), delayMs);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#serial++;
    this.#running = false;
  }

  hurry() {
    if (this.#running) {
      this.start();
    }
  }

  async #round() {
    const serial = this.#serial;
    const began = performance.now();
    const deliver = await this.#ask().then(
      (answer) => () => this.#onAnswer(answer),
      (error) => () => this.#onError(error),
    );
    if (serial !== this.#serial) {
      return;
    }
    try {
      deliver();
    } finally {
      // A rouse that is slow to answer is asked less often.
      const pauseMs = Math.max(this.intervalMs, Math.min(2 * (performance.now() - began), 10_000));
      if (serial === this.#serial && !document.hidden) {
        this.#timer = setTimeout(() => this.#round(), pauseMs);
      }
    }
  }
}
