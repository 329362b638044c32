import type { Family } from '../definition.ts';
import { HOST_TEXT_FUNCTIONS } from './host-text.ts';
import { LIKE_FUNCTIONS } from './like.ts';
import { TEXT_BUILDING_FUNCTIONS } from './text-building.ts';
import { TEXT_FUNCTIONS } from './text.ts';

export const TEXT_FAMILIES: readonly Family[] = [
  {
    title: 'Text',
    functions: [...HOST_TEXT_FUNCTIONS, ...LIKE_FUNCTIONS, ...TEXT_BUILDING_FUNCTIONS, ...TEXT_FUNCTIONS],
  },
];
