export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --ink: #1f2328; --faint: #59636e; --line: #aeb6bf; --box: #f6f8fa;
  --time: #ffd9a8; --ran: #1f6feb; --spool: #8250df; --bad: #cf222e;
  --turn: #e3e6ea; --room: #ffe3b3; --input: #cdeccf; --other: #e6d9fb; }
@media (prefers-color-scheme: dark) {
  :root { --page: #0d1117; --ink: #e6edf3; --faint: #9198a1; --line: #59636e; --box: #161b22;
    --time: #7a4a0b; --ran: #58a6ff; --spool: #bc8cff; --bad: #ff7b72;
    --turn: #2a3038; --room: #54400f; --input: #1b4023; --other: #3c2d5c; }
}
body { margin: 24px; background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif; }
h1 { margin: 0; font-size: 20px; }
h2 { display: inline-block; margin: 20px 16px 6px 0; font-size: 16px; }
.summary, label, th span { margin: 0; color: var(--faint); font-weight: normal; }
pre, td, svg { font: 11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
pre { max-height: 14em; padding: 10px; overflow: auto; background: var(--box); border-radius: 5px; }
.scroll { overflow: auto; }
.graph { display: block; max-width: 100%; height: auto; margin: auto; }
:checked ~ .scroll { max-height: 90vh; }
:checked ~ .scroll .graph { max-width: none; }
text { fill: var(--ink); }
.title { font-weight: bold; }
.faint, .label, .wait, marker { fill: var(--faint); }
.label { paint-order: stroke; stroke: var(--page); stroke-width: 5px; stroke-linejoin: round; }
.box, .result { fill: var(--box); stroke: var(--line); }
.spool .box { stroke: var(--spool); stroke-width: 2.5; }
.rejection .box, .note { stroke: var(--bad); stroke-dasharray: 4 3; }
.rejection .title { fill: var(--bad); }
.time { fill: var(--time); }
.flow, .note { fill: none; }
.flow { stroke: var(--line); marker-end: url(#head); }
.stored { stroke-dasharray: 7 4; }
.timeline { display: block; max-width: 1500px; }
.wait { font-size: 9px; }
.tick { stroke: var(--turn); }
.ran, .kept { fill: var(--ran); background: var(--ran); }
.turn, .pruned { fill: var(--turn); background: var(--turn); }
.room { fill: var(--room); background: var(--room); }
.input { fill: var(--input); background: var(--input); }
.other { fill: var(--other); background: var(--other); }
.legend { margin: 0 0 6px; color: var(--faint); font-size: 12px; }
.legend span { margin-right: 16px; white-space: nowrap; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 2px 8px; text-align: right; white-space: nowrap; vertical-align: top; }
th:first-child, td:first-child { width: 100%; text-align: left; white-space: normal; overflow-wrap: anywhere; }
tbody[id] { border-top: 1px solid var(--turn); }
:target { background: var(--room); }
`;
