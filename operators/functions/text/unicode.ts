/** Functions of code points, accents and graphemes, which are rare enough to leave to JavaScript. */
import { BIGINT, INTEGER, VARCHAR } from '../../../planner/index.ts';
import { hostRoutine, I32, i32 } from '../../wasm/index.ts';
import { textAt, textInHeap } from '../on-host.ts';
import { CAN_FAIL, type Overload, scalar, takes } from '../overloads.ts';
import { Whole } from '../whole.ts';
import { isOutside, rangeOf } from '../wide.ts';
import { inJavaScript, textInJavaScript } from '../in-javascript.ts';
import { capitalize } from './letter-case.ts';
import { codePointAt } from './strings.ts';

const LAST_CODE_POINT = 0x10_ffffn;
const FIRST_SURROGATE = 0xd800;
const SURROGATES = 0x800;
/** V8 takes time quadratic in the text that it segments, so a long one goes in pieces. */
const PIECE_LENGTH = 256;

let segmenter: Intl.Segmenter | undefined;

function isAscii(text: string): boolean {
  return Buffer.byteLength(text) === text.length;
}

function graphemesOf(text: string): string[] {
  if (isAscii(text)) return text.split('');
  segmenter ??= new Intl.Segmenter('und');
  const graphemes: string[] = [];
  for (let at = 0; at < text.length; ) {
    // The last grapheme may go on in the next piece.
    const open = graphemes.pop() ?? '';
    let end = at + Math.max(PIECE_LENGTH, open.length);
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    for (const { segment } of segmenter.segment(open + text.slice(at, end))) graphemes.push(segment);
    at = end;
  }
  return graphemes;
}

/** As `substring` reads its arguments. */
function graphemeSubstring(text: string, start: bigint, length = 2n ** 64n): string {
  const graphemes = graphemesOf(text);
  const from = start < 0n ? start + BigInt(graphemes.length) : start - 1n;
  const ends = length < 0n ? [from + length, from] : [from, from + length];
  return graphemes.slice(...ends.map((end) => Math.max(0, Number(end)))).join('');
}

function reverse(text: string): string {
  return isAscii(text) ? Buffer.from(text).reverse().toString() : graphemesOf(text).reverse().join('');
}

function translate(text: string, from: string, to: string): string {
  const [sources, targets] = [Array.from(from), Array.from(to)];
  return Array.from(text, (character) => {
    const index = sources.indexOf(character);
    return index < 0 ? character : (targets[index] ?? '');
  }).join('');
}

function stripAccents(text: string): string {
  return isAscii(text) ? text : text.normalize('NFD').replaceAll(/\p{M}/gu, '').normalize('NFC');
}

const encodeCodePoint = hostRoutine('encodeCodePoint', [I32, I32], [I32, I32], (heap, point) =>
  textInHeap(heap, String.fromCodePoint(point)),
);

function codePoint(ofEmpty: number): Overload {
  return takes(['VARCHAR'], INTEGER, ({ f }, [{ pointer, length }]) => {
    const point = f.let(i32(ofEmpty));
    f.if(length, () => point.set(codePointAt(f, pointer)));
    return Whole.ofI32(f, point, rangeOf(BigInt(ofEmpty), LAST_CODE_POINT)).value;
  });
}

const CHARACTER = takes(['INTEGER'], VARCHAR, (e, [point], { checks }) => {
  const isSurrogate = point.low.sub(FIRST_SURROGATE).ltU(SURROGATES);
  checks.refuse(isSurrogate.or(isOutside(point, rangeOf(0n, LAST_CODE_POINT)) ?? 0), 'No such code point');
  return textAt(e.f.call(encodeCodePoint, e.instance.scratchHeap(), point.low.toI32()));
});

const LEFT_GRAPHEMES = inJavaScript('left_grapheme', ['VARCHAR', 'BIGINT'], VARCHAR, (text, count) =>
  graphemesOf(text).slice(0, Number(count)).join(''),
);

const RIGHT_GRAPHEMES = inJavaScript('right_grapheme', ['VARCHAR', 'BIGINT'], VARCHAR, (text, count) =>
  count === 0n ? '' : graphemesOf(text).slice(Number(-count)).join(''),
);

export const UNICODE_FUNCTIONS = [
  scalar('reverse', [textInJavaScript('reverse', 1, reverse)], {
    about: 'The graphemes in reverse order, so a letter keeps its accents.',
    example: ["reverse('añb')", 'bña'],
  }),
  scalar('translate', [textInJavaScript('translate', 3, translate)], {
    about:
      'Replaces each character that is in the second string by the one at the same place in the third, or drops it if the third is too short.',
    example: ["translate('1.234,5', ',.', '.')", '1234.5'],
  }),
  scalar('initcap', [textInJavaScript('initcap', 1, capitalize)], {
    about: 'Puts the first letter of each word in upper case and the rest in lower case, as PostgreSQL does.',
    example: ["initcap('éMILE jean-luc')", 'Émile Jean-Luc'],
  }),
  scalar('strip_accents', [textInJavaScript('strip_accents', 1, stripAccents)], {
    about: 'Removes combining marks.',
    example: ["strip_accents('Crème brûlée')", 'Creme brulee'],
  }),
  scalar('nfc_normalize', [textInJavaScript('nfc_normalize', 1, (text) => text.normalize('NFC'))], {
    about: "Composes letters and their accents, to Unicode's normal form C.",
    example: ["length(nfc_normalize('e' || chr(769)))", '1'],
  }),
  scalar('ascii', [codePoint(0)], {
    about: 'The first code point, or 0 for the empty string.',
    example: ["ascii('A')", '65'],
  }),
  scalar('unicode', [codePoint(-1)], {
    aliases: ['ord'],
    about: 'The first code point, or -1 for the empty string.',
    example: ["unicode('é')", '233'],
  }),
  scalar('chr', [CHARACTER], {
    ...CAN_FAIL,
    about: 'The character with this code point.',
    example: ['chr(233)', 'é'],
  }),
  scalar(
    'length_grapheme',
    [inJavaScript('length_grapheme', ['VARCHAR'], BIGINT, (text) => BigInt(graphemesOf(text).length))],
    { about: 'The number of graphemes.', example: ["length_grapheme('🇳🇿!')", '2'] },
  ),
  scalar('left_grapheme', [LEFT_GRAPHEMES], {
    about: 'As `left`, counting graphemes.',
    example: ["left_grapheme('🇳🇿🇯🇵', 1)", '🇳🇿'],
  }),
  scalar('right_grapheme', [RIGHT_GRAPHEMES], {
    about: 'As `right`, counting graphemes.',
    example: ["right_grapheme('🇳🇿🇯🇵', 1)", '🇯🇵'],
  }),
  scalar(
    'substring_grapheme',
    [
      inJavaScript('substring_grapheme', ['VARCHAR', 'BIGINT'], VARCHAR, graphemeSubstring),
      inJavaScript('substring_grapheme', ['VARCHAR', 'BIGINT', 'BIGINT'], VARCHAR, graphemeSubstring),
    ],
    { about: 'As `substring`, counting graphemes.', example: ["substring_grapheme('a🇳🇿b', 2, 1)", '🇳🇿'] },
  ),
];
