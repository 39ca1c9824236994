import { seededRandom } from '../helpers.mjs';

/** Every choice of one history, from its seed. */
export class Dice {
  #random;

  constructor(seed) {
    this.#random = seededRandom(seed);
    // The first draws of neighbouring seeds are alike.
    this.#random();
    this.#random();
  }

  below(limit) {
    return Math.floor(this.#random() * limit);
  }

  chance(probability) {
    return this.#random() < probability;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** `choices` are pairs of a whole weight and a value. */
  weighted(choices) {
    return this.pick(choices.flatMap(([weight, value]) => Array(weight).fill(value)));
  }
}
