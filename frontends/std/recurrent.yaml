# Recurrent layers, of one layer and one direction. Time is the first axis. The inputs of all steps
# are multiplied by their weights at once, so a step has only the product with the state.
#
# The private ops also have the settings of ONNX's layers.
x-title: Recurrent layers
ops:
  # `given` is the input's share of the gates. ONNX has them in another order than PyTorch.
  _lstm_step:
    generic: &floats {T: [f16, bf16, f32, f64]}
    inputs:
      given: T[..., 4 * H]
      h: T[..., H]
      c: T[..., H]
      weight: T[4 * H, H]
      peepholes: T[3 * H]?
    params: {is_onnx: False, functions: None, limit: None, couples_gates: False}
    outputs: {new_h: T, new_c: T}
    body: |
      usual = (('Sigmoid', 0, 0), ('Tanh', 0, 0), ('Tanh', 0, 0))
      gate, squash, finish = usual if functions is None else functions
      gates = split(given + h @ weight.T, 4, -1)
      if is_onnx: admit, show, keep, fresh = gates
      else: admit, keep, fresh, show = gates
      if peepholes is not None:
        admit, keep = admit + peepholes[:H] * c, keep + peepholes[2 * H:] * c
      admit = _activate(admit, function=gate, limit=limit)
      keep = 1 - admit if couples_gates else _activate(keep, function=gate, limit=limit)
      new_c = keep * c + admit * _activate(fresh, function=squash, limit=limit)
      if peepholes is not None:
        show = show + peepholes[H:2 * H] * new_c
      new_h = _activate(show, function=gate, limit=limit) * _activate(new_c, function=finish)

  _gru_step:
    generic: *floats
    inputs:
      given: T[..., 3 * H]
      h: T[..., H]
      weight: T[3 * H, H]
      bias: T[3 * H]?
    params: {is_onnx: False, functions: None, limit: None, resets_first: False}
    outputs: {new_h: T}
    body: |
      gate, squash = (('Sigmoid', 0, 0), ('Tanh', 0, 0)) if functions is None else functions
      recalled = h @ (weight[:2 * H] if resets_first else weight).T
      gates = given[..., :2 * H] + recalled[..., :2 * H]
      gates = gates if bias is None else gates + bias[:2 * H]
      gates = [_activate(each, function=gate, limit=limit) for each in split(gates, 2, -1)]
      reset, keep = gates[::-1] if is_onnx else gates
      recalled = (reset * h) @ weight[2 * H:].T if resets_first else recalled[..., 2 * H:]
      recalled = recalled if bias is None else recalled + bias[2 * H:]
      fresh = given[..., 2 * H:] + (recalled if resets_first else reset * recalled)
      fresh = _activate(fresh, function=squash, limit=limit)
      new_h = (1 - keep) * fresh + keep * h

  # Beyond a sequence's length its state stays, and its results are zero. `cell` has as many gates
  # as it says: 1 for a plain layer, 3 for a GRU and 4 for an LSTM.
  _recur:
    generic: *floats
    inputs:
      x: T[L, ..., IN]
      weight_ih: T[GATES, IN]
      weight_hh: T[GATES, H]
      bias_ih: T[GATES]?
      bias_hh: T[GATES]?
      h0: T[..., H]?
      c0: T[..., H]?
      lengths: i64[...]?
      peepholes: T[3 * H]?
    params:
      gates: 1
      reverse: False
      is_onnx: False
      functions: None
      limit: None
      couples_gates: False
      resets_first: False
    outputs: {y: T, h: T, c: T}
    require: [GATES == gates * H]
    body: |
      given = linear(x, weight_ih, bias_ih)
      given = given if gates == 3 or bias_hh is None else given + bias_hh
      y = zeros(x.shape[:-1] + (H,), T)
      h = zeros(y.shape[1:], T) if h0 is None else h0
      c = zeros(y.shape[1:], T) if c0 is None else c0
      for step in range(L):
        t = L - 1 - step if reverse else step
        if gates == 4:
          new_h, new_c = _lstm_step(given[t], h, c, weight_hh, peepholes, is_onnx=is_onnx,
                                    functions=functions, limit=limit, couples_gates=couples_gates)
          c = new_c if lengths is None else where(t < lengths[..., None], new_c, c)
        elif gates == 3:
          new_h = _gru_step(given[t], h, weight_hh, bias_hh, is_onnx=is_onnx, functions=functions,
                            limit=limit, resets_first=resets_first)
        else:
          new_h = _activate(given[t] + h @ weight_hh.T, function=functions[0], limit=limit)
        h = new_h if lengths is None else where(t < lengths[..., None], new_h, h)
        y[t] = h if lengths is None else where(t < lengths[..., None], h, 0)

  lstm:
    doc: |
      One LSTM layer in one direction, with PyTorch's weights and order of gates. Time is the first axis. It
      gives the results of all steps, and the last state. Beyond its entry in `lengths`, a sequence keeps
      its state and its results are 0.
      >>> lstm(x[:, None], ones((4, 1)), ones((4, 1)))[0]
    generic: *floats
    inputs:
      x: T[L, ..., IN]
      weight_ih: T[4 * H, IN]
      weight_hh: T[4 * H, H]
      bias_ih: T[4 * H]?
      bias_hh: T[4 * H]?
      h0: T[..., H]?
      c0: T[..., H]?
      lengths: i64[...]?
    params: {reverse: False}
    outputs: {y: T, h: T, c: T}
    body: |
      y, h, c = _recur(x, weight_ih, weight_hh, bias_ih, bias_hh, h0, c0, lengths, gates=4,
                       reverse=reverse)

  gru:
    doc: |
      One GRU layer, in the same way.
      >>> gru(x[:, None], ones((3, 1)), ones((3, 1)))[0]
    generic: *floats
    inputs:
      x: T[L, ..., IN]
      weight_ih: T[3 * H, IN]
      weight_hh: T[3 * H, H]
      bias_ih: T[3 * H]?
      bias_hh: T[3 * H]?
      h0: T[..., H]?
      lengths: i64[...]?
    params: {reverse: False}
    outputs: {y: T, h: T}
    body: |
      y, h = _recur(x, weight_ih, weight_hh, bias_ih, bias_hh, h0, lengths=lengths, gates=3,
                    reverse=reverse)[:2]

  lstm_cell:
    doc: |
      One step of `lstm`.
      >>> lstm_cell(a[:1], zeros(1), zeros(1), ones((4, 1)), ones((4, 1)))[0]
    generic: *floats
    inputs:
      x: T[..., IN]
      h: T[..., H]
      c: T[..., H]
      weight_ih: T[4 * H, IN]
      weight_hh: T[4 * H, H]
      bias_ih: T[4 * H]?
      bias_hh: T[4 * H]?
    outputs: {new_h: T, new_c: T}
    body: |
      given = linear(x, weight_ih, bias_ih)
      new_h, new_c = _lstm_step(given if bias_hh is None else given + bias_hh, h, c, weight_hh)

  gru_cell:
    doc: |
      One step of `gru`.
      >>> gru_cell(a[:1], zeros(1), ones((3, 1)), ones((3, 1)))
    generic: *floats
    inputs:
      x: T[..., IN]
      h: T[..., H]
      weight_ih: T[3 * H, IN]
      weight_hh: T[3 * H, H]
      bias_ih: T[3 * H]?
      bias_hh: T[3 * H]?
    outputs: {new_h: T}
    body: new_h = _gru_step(linear(x, weight_ih, bias_ih), h, weight_hh, bias_hh)
