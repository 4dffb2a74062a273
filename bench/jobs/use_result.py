"""Count through the Python API and use the Result. usage: use_result.py iterate|to_dict|to_arrow INPUT OUTPUT"""

import sys

import howdah

how, source, target = sys.argv[1:]
result = howdah.wordcount(source, tokenizer="hadoop")
if how == "to_arrow":
    import polars

    polars.from_arrow(result.to_arrow()).write_csv(target, separator="\t", include_header=False, quote_style="never")
else:
    with open(target, "w", encoding="utf-8") as file:
        file.writelines(
            f"{word}\t{count}\n" for word, count in (result.to_dict().items() if how == "to_dict" else result)
        )
