import { CALLER, type ExplainedStage } from '../../planner/index.ts';
import type { Profile } from './profile.ts';
import { channelNote, mainOperators, rejections, shortened, stageFigures, stageTitle } from './wording.ts';

const LINE_CHARACTERS = 48;

export function asMermaid(profile: Profile): string {
  return ['flowchart BT', ...flowchart(profile, 's').map((line) => `  ${line}`)].join('\n');
}

function flowchart({ stages, stageGroups, spools, before = [] }: Profile, prefix: string): string[] {
  const node = (id: number): string => `${prefix}${id}`;
  const groups = stageGroups.length > 1 ? stageGroups : [];
  return [
    `${node(CALLER)}([result])`,
    ...stages.map(
      (stage) => `${node(stage.id)}${stage.outputs.length > 1 ? `[[${box(stage)}]]` : `[${box(stage)}]`}`,
    ),
    ...groups.flatMap((group, at) => subgraph(`${prefix}g${at}`, `Group ${at + 1}`, group.map(node))),
    ...stages.flatMap(({ id, outputs }) =>
      outputs.map(
        (output) => `${node(id)} -->|${quoted([output.text + channelNote(output)])}| ${node(output.to)}`,
      ),
    ),
    ...rejections(spools).map(
      ({ stage, verdict, cycle }, at) => `${prefix}r${at}>${quoted([verdict, cycle])}] -.- ${node(stage)}`,
    ),
    ...before.flatMap(({ title, profile }, at) =>
      subgraph(`${prefix}b${at}`, title, flowchart(profile, `${prefix}b${at}s`)),
    ),
  ];
}

function subgraph(id: string, title: string, lines: readonly string[]): string[] {
  return [`subgraph ${id} [${quoted([title])}]`, ...lines.map((line) => `  ${line}`), 'end'];
}

function box(stage: ExplainedStage): string {
  const operators = mainOperators(stage).map((text) => shortened(text, LINE_CHARACTERS));
  return quoted([stageTitle(stage), ...operators, stageFigures(stage)]);
}

/** Mermaid reads HTML, Markdown, directives and even `direction TB` in a label, so these become its entities. */
const MEANINGFUL = /[^\p{L}\p{N} .,()=+×…-]|(?<=^\d*)[-+.)]|(?<=direction) /gu;

function quoted(lines: readonly string[]): string {
  const escaped = (line: string): string =>
    line.replace(MEANINGFUL, (character) => `#${character.codePointAt(0)};`);
  return `"${lines.map(escaped).join('<br>')}"`;
}
