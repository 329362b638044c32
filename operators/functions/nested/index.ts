/** Lists, structs and maps, computed on the packed form of `values/packed.ts`. */
import type { Family } from '../definition.ts';
import { ACCESS_FUNCTIONS } from './access.ts';
import { AGGREGATING_FUNCTIONS } from './aggregating.ts';
import { COMBINING_FUNCTIONS } from './combining.ts';
import { LAMBDA_FUNCTIONS } from './lambdas.ts';
import { MAP_FUNCTIONS } from './maps.ts';
import { SEARCHING_FUNCTIONS } from './searching.ts';
import { SERIES_FUNCTIONS } from './series.ts';
import { CREATE_SORT_KEY } from './sort-key.ts';
import { SORTING_FUNCTIONS } from './sorting.ts';
import { STRUCT_FUNCTIONS } from './structs.ts';
import { VECTOR_FUNCTIONS } from './vectors.ts';

const LIST_NOTES = `Positions count from 1, and negative ones from the end. \`T\` is any type: the lists and values of one call convert to a common one. A list may take up to 256 MB. Finding an element by position walks the list up to it.

A lambda is written \`lambda x: x + 1\`, and may use the columns of its row.

**Differences from DuckDB.**

- \`list_distinct\` and \`list_intersect\` keep the order of the first list, which DuckDB leaves open.
- There are no arrays of fixed size: \`array_value\` gives a list, and the \`array_\` vector functions take lists.
- Inside a list, struct or map, −0.0 becomes 0.0. Intervals of one length but different parts, such as a month and 30 days, are distinct to the set functions and as the keys of a map.
- A bare NULL in place of a list gives a NULL of the function's usual type.
- \`list_reduce\` keeps a running DECIMAL in 38 digits, and gives that type.`;

export const NESTED_FAMILIES: readonly Family[] = [
  {
    title: 'Lists',
    notes: LIST_NOTES,
    functions: [
      ...ACCESS_FUNCTIONS,
      ...SERIES_FUNCTIONS,
      ...SEARCHING_FUNCTIONS,
      ...COMBINING_FUNCTIONS,
      ...SORTING_FUNCTIONS,
      ...LAMBDA_FUNCTIONS,
      ...VECTOR_FUNCTIONS,
      CREATE_SORT_KEY,
    ],
  },
  {
    title: 'List aggregates',
    notes:
      'Each treats NULL elements, and an empty list, as its aggregate treats such rows. A NULL list gives NULL.',
    functions: AGGREGATING_FUNCTIONS,
  },
  {
    title: 'Structs',
    notes:
      'The names of fields ignore case. A field must be named by a constant, since it decides the type of the result.',
    functions: STRUCT_FUNCTIONS,
  },
  {
    title: 'Maps',
    notes:
      'A map keeps its entries in order, and finding a key walks them. A key that is NULL or repeated is an error.',
    functions: MAP_FUNCTIONS,
  },
];
