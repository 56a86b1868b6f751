"""Support tickets clustered by what they say, beside two ordinary columns.

Needs ``pip install sentence-transformers``, which downloads the encoder from huggingface.co.
The tickets are invented.
"""

import pandas as pd
from sentence_transformers import SentenceTransformer

from nearmean import KMeans, KPrototypes

tickets = pd.DataFrame(
    [
        ("I was charged twice for my subscription this month.", "email", 30),
        ("The invoice shows the wrong amount.", "email", 44),
        ("Please refund the extra payment on my card.", "chat", 26),
        ("Why has my monthly bill gone up?", "email", 38),
        ("I forgot my password and cannot log in.", "chat", 2),
        ("My account is locked after too many sign-in attempts.", "chat", 1),
        ("The password reset link does not work.", "email", 4),
        ("Two-factor login rejects my code.", "chat", 3),
        ("My parcel has not arrived yet.", "phone", 20),
        ("The tracking page says delivered, but there is no package.", "phone", 12),
        ("The courier left my order at the wrong address.", "chat", 16),
        ("When will my order be shipped?", "phone", 9),
    ],
    columns=["text", "channel", "hours_open"],
)
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
embeddings = pd.DataFrame(encoder.encode(tickets["text"].tolist())).add_prefix("text_")

tickets["by_text"] = KMeans(3, metric="cosine", n_init=10, random_state=0).fit_predict(embeddings)

# As a group, the 384 columns of the embedding count as one feature: here, one of weight 3.
table = pd.concat([tickets[["channel", "hours_open"]], embeddings], axis=1)
mixed = KPrototypes(
    3,
    feature_groups={"text": list(embeddings)},
    feature_weights={"text": 3},
    n_init=10,
    random_state=0,
)
tickets["by_all"] = mixed.fit_predict(table)
print(tickets.to_string(index=False))
