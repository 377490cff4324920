"""Write this folder's fixtures with llama.cpp's own `gguf` package (0.19.0)."""

import json
from pathlib import Path

import gguf
import numpy as np

here = Path(__file__).parent

for name, order in [("little", gguf.GGUFEndian.LITTLE), ("big", gguf.GGUFEndian.BIG)]:
    writer = gguf.GGUFWriter(here / f"{name}.gguf", "llama", endianess=order)
    writer.add_name("tiny")
    writer.add_token_list(["a", "bc"])
    writer.add_token_scores([0.5, 0.25])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_context_length(2048)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_tensor("matrix", np.zeros((4, 32), np.float16))
    writer.add_tensor("norm", np.zeros(8, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

enums = {
    "file": {t.value: t.name for t in gguf.LlamaFileType},
    "tensor": {t.value: t.name for t in gguf.GGMLQuantizationType},
}
(here / "enums.json").write_text(json.dumps(enums) + "\n")
