/* Fills `root` with the tumour that its view turns to. */
function showTumours(root, data, bars) {
  const whole = (value) => Math.round(value).toLocaleString("en");
  const counted = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
  const chance = (p) => (p < 0.01 ? "under 1%" : p > 0.99 ? "over 99%" : `${Math.round(100 * p)}%`);
  const cell = (name, position) => data.columns[name].values[data.columns[name].codes[position]];
  const PARTS = { spectrum: "the spectrum", burden: "the number of substitutions", indels: "indels", copy_number: "copy number", rearrangements: "structural variants" };

  function ticks(most) {
    const power = 10 ** Math.floor(Math.log10(most / 4));
    const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => most / (power * factor) <= 5));
    return Array.from({ length: Math.floor(most / step) + 1 }, (_, position) => position * step);
  }

  function card(title, state, text, rows) {
    const box = addElement(root.querySelector(".cards"), "div", "", { className: `card ${state}` });
    addElement(box, "h3", title);
    addElement(box, "p", text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : "."));
    const table = addElement(box, "table");
    for (const [name, value] of rows) {
      const line = table.insertRow();
      addElement(line, "td", name);
      addElement(line, "td", value, { className: "number" });
    }
  }

  /* A tumour with no call shows no chance, which would be read as one. */
  function drawCalls(row) {
    root.querySelector(".cards").replaceChildren();
    root.querySelector(".odds").hidden = !data.pathways?.some(([key]) => row[`status_${key}`] !== "no-call");
    if (!data.pathways) {
      const scores = Object.keys(row).filter((name) => name.startsWith("p_"));
      return card(`Call: ${row.call}`, "", row.reason, scores.map((name) => [`Score of ${name.slice(2)}`, row[name].toFixed(2)]));
    }
    for (const [key, pathway] of data.pathways) {
      const state = row[`status_${key}`], signed = (value) => value.toFixed(1).replace(/^\d/, "+$&");
      const parts = Object.entries(PARTS).map(([part, words]) => [words, row[`${key}_${part}`] - (part === "spectrum" ? data.priors[key] : 0)]);
      const rows = [
        ["Chance of deficiency", chance(row[`p_${key}`])],
        ["Log odds before any evidence", signed(data.priors[key])],
        ...parts.filter(([, value]) => Math.abs(value) >= 0.05).map(([words, value]) => [`from ${words}`, signed(value)]),
      ];
      card(`${pathway}: ${state}`, state, row[`${key}_reason`], state === "no-call" ? [] : rows);
    }
  }

  /* Each repair process, then the signatures that explain at least 4% of the tumour, largest first. */
  function exposureRows(position, total) {
    const exposures = data.exposures[position], ends = data.intervals?.[position];
    const sums = data.totals.map((each) => ({ ...each, value: each.members.reduce((sum, member) => sum + exposures[member], 0) }));
    const summed = new Set(data.totals.flatMap((each) => each.members));
    const rows = [...data.signatures.map((each, at) => ({ ...each, value: exposures[at], part: summed.has(at) })), ...sums]
      .map((each, at) => ({ ...each, low: ends?.[2 * at], high: ends?.[2 * at + 1] }));
    const largest = (some) => some.sort((a, b) => b.value - a.value);
    return [
      ...largest(rows.filter((each) => each.repair && !each.part)).map((each) => ({ ...each, bold: true })),
      ...largest(rows.filter((each) => each.part && each.value > 0.04 * total)),
    ];
  }

  function drawExposures(svg, rows) {
    const most = Math.max(1, ...rows.map((each) => each.high ?? each.value)) * 1.02, bottom = rows.length * 19 + 4;
    const x = (value) => 140 + (value / most) * 310;
    for (const tick of ticks(most)) {
      addShape(svg, "line", { x1: x(tick), x2: x(tick), y1: 0, y2: bottom, stroke: "#e3e6ea" });
      addShape(svg, "text", { x: x(tick), y: bottom + 13, "text-anchor": "middle" }, whole(tick));
    }
    rows.forEach(({ name, about, repair, bold, value, low, high }, position) => {
      const y = position * 19 + 11, short = name.length > 20 ? name.slice(0, 19) + "…" : name;
      addShape(addShape(svg, "text", { x: 134, y: y + 4, "text-anchor": "end", "font-weight": bold ? 600 : 400 }, short), "title", {}, name);
      addShape(svg, "rect", { x: 140, y: y - 6, width: x(value) - 140, height: 12, fill: repair ? "#D55E00" : "#8a94a0", opacity: low === 0 ? 0.4 : 1 });
      if (high) addShape(svg, "path", { d: `M${x(low)} ${y - 3}v6m0 -3H${x(high)}m0 -3v6`, stroke: "#000", fill: "none" });
      addShape(svg, "text", { x: 458, y: y + 4 }, whole(value) + (high === undefined ? "" : ` (${whole(low)} to ${whole(high)})`));
      addShape(svg, "text", { x: 635, y: y + 4, fill: "#56616e", "font-size": 10 }, about ?? "");
    });
  }

  function describe(row) {
    const small = `${counted(row.n_mutations, "substitution")} and ${row.n_indels ? counted(row.n_indels, "indel") : "no indels"}`;
    return [
      row.assay && `One ${row.assay} with ${data.pathways ? small : counted(row.n_mutations, "substitution")}.`,
      row.scar_score >= 0 && `Copy-number scar score: ${whole(row.scar_score)}.`,
      row.n_rearrangements >= 0 && `${counted(row.n_rearrangements, "structural variant")}.`,
    ].filter(Boolean).join(" ");
  }

  const zeros = data.signatures.map(() => 0);
  showBars(root.querySelector(".spectrum"), {
    ...bars,
    values: data.counts.map((counts) => bars.order.map((at) => counts[at])),
    weights: data.exposures.map((some, position) => (cell("assay", position) === "genome" ? [...some, ...zeros] : [...zeros, ...some])),
  });

  onShow(root, (name, position) => {
    const row = Object.fromEntries(Object.keys(data.columns).map((column) => [column, cell(column, position)]));
    root.querySelector(".about").textContent = describe(row);
    root.querySelector(".flags").replaceChildren();
    for (const flag of row.flags.split(",").filter(Boolean)) {
      addElement(root.querySelector(".flags"), "p", `Flagged ${flag}: ${data.flags[flag]}.`, { className: "warning" });
    }
    drawCalls(row);
    for (const figure of root.querySelectorAll("figure")) figure.hidden = !data.counts[position].some(Boolean);
    const figure = root.querySelector(".exposures"), rows = exposureRows(position, row.n_mutations), height = rows.length * 19 + 22;
    const size = { viewBox: `0 0 960 ${height}`, width: 960, height };
    figure.dataset.name = `exposures_${name}`;
    figure.firstElementChild.replaceChildren();
    drawExposures(addShape(figure.firstElementChild, "svg", { ...size, role: "img", "aria-label": "exposures", "font-size": 11, "font-family": "sans-serif" }), rows);
  });
}
