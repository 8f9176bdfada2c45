from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("planning", "0019_stored_texts_and_states"),
    ]

    operations = [
        migrations.AddField(
            model_name="criterion",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
    ]
