import fc from 'fast-check';

export type Chance = ReturnType<typeof chanceFrom>;

function chanceFrom(seed: number) {
  let state = seed;
  const below = (limit: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return {
    below,
    oneIn: (count: number) => below(count) === 0,
    pick: <T>(choices: readonly T[]) => choices[below(choices.length)],
    shuffle<T>(list: readonly T[]) {
      const rest = [...list];
      return list.map(() => rest.splice(below(rest.length), 1)[0]);
    },
  };
}

/** Thousands of small choices from one generated number, which is far quicker than an arbitrary for each. */
export const anyChance = fc.noBias(fc.nat()).map((seed) => () => chanceFrom(seed));
