export function words(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}

/** These name nothing unless they are quoted, or follow AS or a dot. */
export const RESERVED = words(`
  all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
  default deferrable desc describe distinct do else end except false fetch for foreign from group having in
  initially intersect into lateral leading limit not null offset on only or order pivot placing primary
  qualify references returning select show some summarize symmetric table then to trailing true union unique
  unpivot using variadic when where window with
`);

const UNITS = 'year quarter month week day hour minute second millisecond microsecond decade'.split(' ');

/** From each spelling of an interval's unit to its plural. */
export const INTERVAL_UNITS: ReadonlyMap<string, string> = new Map(
  [...UNITS.map((unit) => [unit, `${unit}s`]), ['century', 'centuries'], ['millennium', 'millennia']].flatMap(
    ([one, many]): [string, string][] => [
      [one, many],
      [many, many],
    ],
  ),
);

/** These may go on after an expression or a table, so an alias spelt like one needs AS. */
export const CONTINUATIONS = words(`
  anti asof at between cross escape full glob ilike inner is isnull join left like natural notnull outer
  overlaps positional right semi similar tablesample
`);
